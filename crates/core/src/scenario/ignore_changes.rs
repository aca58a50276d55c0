//! What `ignore_changes` covers for a resource, in the root module or in a local one.

use std::path::PathBuf;

use super::Scenario;
use crate::hcl::{Address, Path, normalize};

impl Scenario {
    /// The attribute paths that `ignore_changes` covers for a resource instance. An empty path stands for `all`.
    ///
    /// `step` is an index into `steps`, so it counts from 0.
    pub fn ignore_changes(&self, step: usize, address: &str) -> Vec<Path> {
        let (Some(step), Some(address)) = (self.steps.get(step), Address::parse(address)) else { return Vec::new() };
        if let Some(project) = &step.project {
            return project.module_of(&address).map(|it| it.config.ignore_changes(&address)).unwrap_or_default();
        }
        let (mut folder, mut config) = (PathBuf::new(), Some(&step.config));
        for call in &address.modules {
            let Some(source) = config.and_then(|config| config.module_source(call)) else { return Vec::new() };
            folder = normalize(&folder.join(source));
            config = self.beside.modules.get(&folder);
        }
        config.map(|config| config.ignore_changes(&address)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rstest::rstest;

    use super::*;
    use crate::input::yaml::Document;

    #[rstest]
    #[case("kubernetes_pod.web", &[""])]
    #[case(r#"module.a["x].\"y"].module.b.kubernetes_pod.web[0]"#, &["spec[0].replicas", "spec[0].x", "data.0"])]
    #[case("module.a.kubernetes_pod.web", &[])]
    #[case("module.a.module.b.data.kubernetes_pod.web", &[])]
    fn it_is_found_through_local_modules(#[case] address: &str, #[case] expected: &[&str]) {
        let pod =
            |list| format!("resource \"kubernetes_pod\" \"web\" {{\n lifecycle {{ ignore_changes = {list} }}\n}}\n");
        let files = [
            ("root.tf", pod("all") + r#"module "a" { source = "./tree/a" }"#),
            ("tree/a/main.tf", r#"module "b" { source = "../b/" }"#.to_owned()),
            ("tree/b/main.tf", pod(r#"[spec[0].replicas, "spec.0.x", data["0"]]"#)),
        ];
        let files: BTreeMap<PathBuf, Vec<u8>> = files.map(|(path, text)| (path.into(), text.into())).into();
        let document = Document::new("s.yaml", "files: [tree]\nsteps: [{ apply: { file: root.tf } }]");
        let scenario = Scenario::from_document(&files, "s.yaml".as_ref(), &document).unwrap();
        let paths: Vec<_> = scenario.ignore_changes(0, address).iter().map(ToString::to_string).collect();
        assert_eq!(paths, expected);
    }
}
