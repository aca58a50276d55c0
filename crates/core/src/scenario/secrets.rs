//! The secrets that a scenario's own files give away.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Scenario;
use crate::hcl::Config;
use crate::hcl::secrets::SecretAttributes;
use crate::mask::{Mask, scalars};
use crate::yaml::Document;

impl Scenario {
    /// Hides the secrets that its files show by themselves, for where nothing has run that could tell more.
    pub fn mask_of_files(&self) -> Mask {
        // A module's scenario gets its configurations and its setup only when it is about to run.
        let configured = self.origin.as_ref().and_then(|origin| origin.scenario(&BTreeSet::new()).ok());
        let (scenario, mut mask) = (configured.as_ref().unwrap_or(self), Mask::default());
        scenario.secret_strings(&[], &Default::default()).iter().for_each(|secret| mask.learn(secret));
        scenario.setup.iter().for_each(|object| mask.learn_secrets(object));
        mask
    }

    /// The strings that its configurations and variable files give for something sensitive.
    ///
    /// `unplanned` are the configurations whose plan failed. Nothing else tells their secrets, so every string that goes
    /// into one of `attributes` counts there, although some, such as a file's name, are harmless.
    pub fn secret_strings(&self, unplanned: &[&Config], attributes: &SecretAttributes) -> BTreeSet<String> {
        let mut secrets: BTreeSet<_> = self.configs().flat_map(Config::sensitive_strings).collect();
        let mut variables: BTreeSet<_> = self.configs().flat_map(Config::secret_variables).collect();
        let modules = self.beside.modules.values().filter(|_| !unplanned.is_empty());
        for parts in unplanned.iter().copied().chain(modules).map(|config| config.secret_parts(attributes)) {
            secrets.extend(parts.strings);
            variables.extend(parts.variables);
        }
        secrets.extend(self.configs().flat_map(|config| config.strings_given_for(&variables)));
        for (path, bytes) in &self.beside.files {
            let name = path.to_string_lossy();
            let text = || Document::decode(name.to_string(), bytes).map(|document| document.text).unwrap_or_default();
            if name.ends_with(".tfvars") {
                secrets.extend(Config::parse(&text()).iter().flat_map(|file| file.strings_given_for(&variables)));
            } else if name.ends_with(".tfvars.json") {
                let file: Value = serde_json::from_str(&text()).unwrap_or_default();
                secrets.extend(variables.iter().flat_map(|name| scalars(&file[name])));
            } else if let Ok(text) = str::from_utf8(bytes) {
                secrets.extend(private_keys(text).map(str::to_owned));
            }
        }
        secrets
    }
}

/// The body of each private key in PEM form. It is secret wherever the configuration puts it.
fn private_keys(text: &str) -> impl Iterator<Item = &str> {
    text.split("PRIVATE KEY-----").skip(1).filter_map(|rest| Some(rest.split_once("-----END")?.0))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::path::PathBuf;

    use super::*;

    #[test]
    fn secrets_are_followed_through_locals_variables_and_variable_files() {
        let hcl = r#"
            variable "marked" { sensitive = true }
            variable "used" {}
            variable "public" {}
            locals { joined = "prefix-${var.used}" }
            resource "k_secret" "s" {
              name = "public name"
              set = [{ value = upper("inline") }, { value = local.joined, name = var.public }]
            }
            resource "k_manifest" "m" { manifest = { kind = "Secret", stringData = { a = "in manifest" } } }"#;
        let files = [
            ("main.hcl", hcl),
            ("id_rsa", "-----BEGIN RSA PRIVATE KEY-----from pem-----END RSA PRIVATE KEY-----"),
            ("terraform.tfvars", "used = \"from hcl\"\npublic = \"no\""),
            ("a.auto.tfvars.json", r#"{"marked": ["from json"]}"#),
        ];
        let files: BTreeMap<PathBuf, Vec<u8>> = files.map(|(path, text)| (path.into(), text.into())).into();
        let text = "files: [id_rsa, terraform.tfvars, a.auto.tfvars.json]\nsteps: [{ apply: { file: main.hcl } }]";
        let scenario = Scenario::from_document(&files, "s.yaml".as_ref(), &Document::new("s.yaml", text)).unwrap();
        let attributes = [("k_secret".to_owned(), vec![vec!["set".to_owned(), "value".to_owned()]])].into();

        assert_eq!(Vec::from_iter(scenario.secret_strings(&[], &attributes)), ["from json", "from pem"]);
        let unplanned = scenario.secret_strings(&[&scenario.steps[0].config], &attributes);
        assert_eq!(
            Vec::from_iter(unplanned),
            ["from hcl", "from json", "from pem", "in manifest", "inline", "prefix-"]
        );
    }
}
