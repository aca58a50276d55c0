//! The providers that a module uses, and the requirements that the copy has in place of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use tfconform_core::modules::mock::{NAMESPACE, REMOTE_STATE, REMOTE_STATE_MOCK};

use super::Request;
use super::tree::{Folder, Tree};
use tfconform_core::error::InputError;
use tfconform_core::hcl::{Node, quote};
use tfconform_core::spec::{ProviderName, ProviderSpec};

/// Two `provider` blocks that name different clusters, if the module has them.
pub(crate) fn second_cluster(tree: &Tree, request: &Request) -> Option<InputError> {
    const NAMING: [&str; 5] = ["host", "config_path", "config_paths", "config_context", "config_context_cluster"];
    let mut first = BTreeMap::new();
    for folder in tree.folders.values() {
        let config = folder.config();
        for (file, block) in folder.blocks("provider").filter(|(file, _)| !file.name().contains("override.")) {
            let name = config.provider_name(&block.labels().join("."));
            let naming = block.descendants().into_iter().filter(|it| NAMING.contains(&it.name.as_str()));
            let cluster = BTreeSet::from_iter(naming.map(Node::expression));
            if cluster.is_empty() || is_mocked(&name, request) {
                continue;
            }
            let (known, place) =
                first.entry((folder.key.clone(), name)).or_insert((cluster.clone(), file.place(block)));
            if *known != cluster {
                let error = InputError::new(format!(
                    "this provider is for another cluster than the one at {place}, and a scenario has one"
                ));
                return Some(error.hint("test the module that you call for each cluster").at(&file.place(block)));
            }
        }
    }
    None
}

/// The own names of the providers that any module of the tree uses.
pub(crate) fn in_use(tree: &Tree) -> BTreeSet<String> {
    tree.folders.values().flat_map(|folder| folder.config().providers()).map(|(_, name)| name).collect()
}

/// A provider as one module knows it.
#[derive(Debug, Default)]
pub(crate) struct Requirement {
    pub own_name: String,
    /// The configurations such as `kubernetes.second` that the caller has to pass.
    pub aliases: BTreeSet<String>,
}

/// Replaces a module's `terraform` blocks and its `provider` blocks that have nothing left in them with requirements.
pub(crate) fn take_requirements(folder: &mut Folder, in_use: &BTreeSet<String>) -> BTreeMap<String, Requirement> {
    let config = folder.config();
    let mut required: BTreeMap<String, Requirement> = BTreeMap::new();
    let declared = config.required_providers().map(|entry| entry.name.clone());
    let configured = config.blocks("provider").flat_map(|block| block.labels().iter().cloned());
    for local in config.providers().into_iter().map(|(local, _)| local).chain(declared).chain(configured) {
        let own_name = config.provider_name(&local);
        if in_use.contains(&own_name) {
            required.insert(local, Requirement { own_name, ..Requirement::default() });
        }
    }
    for entry in config.required_providers() {
        let aliases = entry.child("configuration_aliases").into_iter().flat_map(|list| &list.children);
        if let Some(requirement) = required.get_mut(&entry.name) {
            requirement.aliases.extend(aliases.filter_map(Node::reference).map(str::to_owned));
        }
    }
    let is_unused = |reference: &str| {
        !in_use.contains(&config.provider_name(reference.split(['.', '[']).next().unwrap_or_default()))
    };
    folder.remove(|trail| match trail {
        [block] if block.name == "provider" => block.children.is_empty() || is_unused(&block.labels().join(".")),
        [block] => block.name == "terraform",
        [block, map, entry] if block.name == "module" && map.name == "providers" => {
            entry.reference().is_some_and(is_unused)
        }
        _ => false,
    });
    required
}

/// A `terraform` block with no version limits. The harness supplies each binary, so one namespace serves for all.
///
/// A root module has no caller, so it gets a `provider` block for each configuration that it asks one for.
pub(crate) fn requirements_file(
    required: &BTreeMap<String, Requirement>,
    folder: &Folder,
    is_root: bool,
    request: &Request,
) -> String {
    let mut text = String::new();
    for (local, alias) in required.values().flat_map(|it| &it.aliases).filter_map(|it| it.split_once('.')) {
        let is_it =
            |block: &Node| block.labels() == [local] && block.child("alias").and_then(Node::string) == Some(alias);
        if is_root && !folder.blocks("provider").any(|(_, block)| is_it(block)) {
            let _ = writeln!(text, "provider {} {{\n  alias = {}\n}}", quote(local), quote(alias));
        }
    }
    text += "terraform {\n  required_providers {\n";
    for (local, Requirement { own_name, aliases }) in required {
        let namespace = if is_mocked(own_name, request) { NAMESPACE } else { "hashicorp" };
        let source = quote(&format!("{namespace}/{own_name}"));
        let aliases = Vec::from_iter(aliases.iter().filter(|_| !is_root).cloned()).join(", ");
        let _ = writeln!(text, "    {local} = {{ source = {source}, configuration_aliases = [{aliases}] }}");
    }
    for diverted in &DIVERTED {
        if folder.mocked.iter().any(|symbol| symbol.starts_with(&format!("data.{}.", diverted.resource_type))) {
            let _ = writeln!(text, "    {} = {{ source = \"{NAMESPACE}/{}\" }}", diverted.local_name(), diverted.mock);
        }
    }
    // The engine's own functions need it.
    text + "    terraform = { source = \"terraform.io/builtin/terraform\" }\n  }\n}\n"
}

/// A data source that would reach outside the test, although its provider is not mocked.
pub(crate) struct Diverted {
    pub resource_type: &'static str,
    /// The name of the mock that takes it.
    pub mock: &'static str,
}

static DIVERTED: [Diverted; 2] = [
    Diverted { resource_type: "tls_certificate", mock: "tls" },
    Diverted { resource_type: REMOTE_STATE, mock: REMOTE_STATE_MOCK },
];

impl Diverted {
    pub fn of(block: &Node) -> Option<&'static Self> {
        let resource_type = block.labels().first()?;
        DIVERTED.iter().find(|it| block.name == "data" && it.resource_type == resource_type)
    }

    pub fn local_name(&self) -> String {
        format!("{}-mock", self.mock)
    }
}

/// Whether the mock answers for the provider with this own name.
pub(crate) fn is_mocked(name: &str, request: &Request) -> bool {
    let is_available =
        |name: ProviderName| request.providers.contains(&name) || ProviderSpec::default_for(&name).is_some();
    name != "terraform" && (!name.parse().is_ok_and(is_available) || (name == "external" && !request.allow_code))
}
