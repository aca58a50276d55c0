//! The secrets and the inputs that a scenario's own files give away.

use std::collections::BTreeSet;

use super::Scenario;
use crate::hcl::{Config, File, Node};
use crate::input::yaml::Document;

impl Scenario {
    /// The strings that its configurations and variable files give for something sensitive, and its private keys.
    pub fn secret_strings(&self) -> BTreeSet<String> {
        let variables: BTreeSet<_> = self.configs().flat_map(Config::secret_variables).collect();
        let mut secrets = self.strings_given_for(|name| variables.contains(name));
        secrets.extend(self.configs().flat_map(Config::sensitive_strings));
        let texts = self.files().filter_map(|(_, bytes)| str::from_utf8(bytes).ok());
        secrets.extend(texts.flat_map(private_keys).map(str::to_owned));
        secrets
    }

    /// The strings that any of its variables is given, or has by default.
    pub fn input_strings(&self) -> BTreeSet<String> {
        let mut all = self.strings_given_for(|name| !matches!(name, "source" | "version"));
        let variables = self.configs().flat_map(|config| config.blocks("variable"));
        all.extend(variables.filter_map(|it| it.child("default")).flat_map(Node::literals));
        all
    }

    fn strings_given_for(&self, wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let mut all: BTreeSet<_> = self.configs().flat_map(|config| config.strings_given_for(&wanted)).collect();
        for (path, bytes) in self.files() {
            let name = path.to_string_lossy();
            if name.trim_end_matches(".json").ends_with(".tfvars")
                && let Ok(file) = Document::decode(name.to_string(), bytes).and_then(File::values)
            {
                all.extend(file.config.strings_given_for(&wanted));
            }
        }
        all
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
    fn secrets_are_read_from_variable_files_and_keys() {
        let hcl = r#"
            variable "marked" { sensitive = true }
            variable "public" { default = "by default" }
            resource "k_map" "s" { name = sensitive("inline") }"#;
        let files = [
            ("main.hcl", hcl),
            ("id_rsa", "-----BEGIN RSA PRIVATE KEY-----from pem-----END RSA PRIVATE KEY-----"),
            ("terraform.tfvars", "marked = \"from hcl\"\npublic = \"open\""),
            ("a.auto.tfvars.json", r#"{"marked": ["from json"]}"#),
        ];
        let files: BTreeMap<PathBuf, Vec<u8>> = files.map(|(path, text)| (path.into(), text.into())).into();
        let text = "files: [id_rsa, terraform.tfvars, a.auto.tfvars.json]\nsteps: [{ apply: { file: main.hcl } }]";
        let scenario = Scenario::from_document(&files, "s.yaml".as_ref(), &Document::new("s.yaml", text)).unwrap();

        assert_eq!(Vec::from_iter(scenario.secret_strings()), ["from hcl", "from json", "from pem", "inline"]);
        assert_eq!(Vec::from_iter(scenario.input_strings()), ["by default", "from hcl", "from json", "open"]);
    }
}
