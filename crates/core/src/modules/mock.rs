//! The providers that a stand-in answers for, and the values that `--mocks` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value;

use crate::error::{InputError, Place};
use crate::hcl::{File, Node};
use crate::input::yaml::Document;
use crate::spec::version::Range;

/// The namespace in a mock's source address.
pub const NAMESPACE: &str = "tfconform-mock";
/// The attribute that the mock adds to each type, since the plugin protocol does not say whose call it is.
pub const ADDRESS: &str = "tfconform_address";

#[derive(Clone, Debug, Default)]
pub struct Mock {
    pub name: String,
    /// The real provider's.
    pub source: String,
    pub ranges: Vec<Range>,
    /// The real provider's binary, if the module's folder has it and it may run.
    pub installed: Option<PathBuf>,
    pub types: BTreeSet<String>,
}

/// What `--mocks` gives.
#[derive(Clone, Debug, Default)]
pub struct MockValues {
    /// By `TYPE` or `data.TYPE`, and by address.
    given: BTreeMap<String, Value>,
    /// The outputs of each module that is not to run, by its address.
    pub modules: BTreeMap<String, Vec<Node>>,
    pub targets: Vec<(String, Place)>,
}

impl MockValues {
    pub fn parse(document: Document) -> Result<Self, InputError> {
        let (file, mut all) = (File::configuration(document)?, Self::default());
        let inside = file.config.blocks("mock_provider").flat_map(|block| &block.children);
        for block in file.config.nodes().iter().chain(inside).filter(|it| it.is_block()) {
            let wrong = |what: &str| InputError::new(format!("`{}` needs {what}", block.name)).at(&file.place(block));
            let target = || {
                block.child("target").and_then(Node::reference).map(str::to_owned).ok_or_else(|| wrong("a `target`"))
            };
            let (key, setting) = match (block.name.as_str(), block.labels()) {
                ("mock_resource", [name]) => (name.clone(), "defaults"),
                ("mock_data", [name]) => (format!("data.{name}"), "defaults"),
                ("override_resource" | "override_data", _) => (target()?, "values"),
                ("override_module", _) => {
                    all.modules
                        .insert(target()?, block.child("outputs").map(|it| it.children.clone()).unwrap_or_default());
                    continue;
                }
                ("mock_provider" | "run" | "variables" | "provider" | "test", _) => continue,
                _ => return Err(wrong("to be mock_resource or mock_data with a type, or an override_ block")),
            };
            let values = block
                .child(setting)
                .map(|it| it.literal().filter(Value::is_object).ok_or_else(|| wrong("an object of plain values")));
            all.targets.extend((setting == "values").then(|| (key.clone(), file.place(block))));
            all.given.extend(values.transpose()?.map(|values| (key, values)));
        }
        Ok(all)
    }

    /// The value for an attribute of the instance at `address`, whose type is `TYPE` or `data.TYPE`.
    pub fn get(&self, kind: &str, address: &str, attribute: &str) -> Option<&Value> {
        let block = address.split('[').next().unwrap_or(address);
        [address, block, kind].into_iter().find_map(|key| self.given.get(key)?.get(attribute))
    }
}
