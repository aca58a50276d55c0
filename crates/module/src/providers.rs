//! A module's provider settings: what ties it to the user's own cluster, and which versions it accepts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use tfconform_core::mock::NAMESPACE;

use super::tree::{Folder, Tree};
use super::{Request, unused};
use tfconform_core::error::{InputError, Place};
use tfconform_core::hcl::{Node, quote};
use tfconform_core::spec::ProviderSpec;
use tfconform_core::version::{Range, Version};

/// The only settings that reach a provider. Any other might name a cluster, a registry or a folder of the user's.
pub(crate) const KEPT: &[&str] = &[
    "alias",
    "apply_retry_count",
    "burst_limit",
    "experiments",
    "for_each",
    "ignore_annotations",
    "ignore_labels",
    "qps",
];

/// A limit that the module sets on the version of a provider or of the engine.
#[derive(Debug)]
pub(crate) struct Constraint {
    /// A provider's own name, or `None` for the engine.
    pub provider: Option<String>,
    pub range: Range,
    pub place: Place,
}

impl Constraint {
    /// Whether it rules out what a label such as `kubernetes@3.1.0` stands for. A build of no release is never ruled out.
    pub fn excludes(&self, label: &str) -> bool {
        let Some((name, version)) = label.split('#').next().and_then(|label| label.split_once('@')) else {
            return false;
        };
        self.provider.as_deref().map_or(matches!(name, "tofu" | "terraform"), |provider| provider == name)
            && version.parse().is_ok_and(|version| version != Version::Dev && !self.range.contains(&version))
    }
}

pub(crate) fn constraints(tree: &Tree) -> Vec<Constraint> {
    let mut constraints = Vec::new();
    for folder in tree.folders.values() {
        let config = folder.config();
        for (_, file) in &folder.files {
            let required = file.config.required_providers().map(|it| (&it.name, it.child("version").unwrap_or(it)));
            let configured =
                file.config.blocks("provider").filter_map(|it| Some((it.labels().first()?, it.child("version")?)));
            let providers = required.chain(configured).map(|(local, limit)| (Some(config.provider_name(local)), limit));
            let engine =
                file.config.blocks("terraform").filter_map(|block| Some((None, block.child("required_version")?)));
            constraints.extend(providers.chain(engine).filter_map(|(provider, limit)| {
                let range = limit.string()?.to_owned().try_into().ok()?;
                Some(Constraint { provider, range, place: file.place(limit) })
            }));
        }
    }
    constraints
}

pub(crate) fn sources(tree: &Tree) -> Vec<(String, Place)> {
    let files = tree.folders.values().flat_map(|folder| &folder.files).map(|(_, file)| file);
    let sources = files.flat_map(|file| file.config.required_providers().map(move |it| (file, it.child("source"))));
    sources.filter_map(|(file, source)| Some((source?.string()?.to_owned(), file.place(source?)))).collect()
}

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

/// The helm provider takes `set` and the like as blocks only up to version 2.
pub(crate) fn by_syntax(tree: &Tree) -> Option<ProviderSpec> {
    let releases = tree
        .folders
        .values()
        .flat_map(Folder::nodes)
        .filter(|(_, it)| it.labels().first().is_some_and(|kind| kind.starts_with("helm_")));
    let is_old =
        |it: &Node| it.is_block() && matches!(it.effective_name(), "set" | "set_list" | "set_sensitive" | "postrender");
    releases.flat_map(|(_, it)| &it.children).any(is_old).then(|| "helm@2.17.0".parse().ok())?
}

/// Removes what leads to the user's own state, and what would stop the final destroy.
///
/// The relay keeps the connection from the provider. It goes here too, since to work it out the engine would read the
/// user's credentials or need their cloud.
pub(crate) fn disconnect(tree: &mut Tree, request: &Request) {
    for folder in tree.folders.values_mut() {
        let config = folder.config();
        let is_mock = |block: &Node| is_mocked(&config.provider_name(&block.labels().join(".")), request);
        folder.remove(|trail| match trail {
            [block] => block.name == "import",
            [block, setting] if block.name == "terraform" => setting.name != "required_providers",
            [block, setting] if block.name == "provider" && is_mock(block) => {
                !matches!(&*setting.name, "alias" | "for_each")
            }
            [block, setting] if block.name == "provider" => !KEPT.contains(&setting.name.as_str()),
            [_, lifecycle, setting] => {
                lifecycle.name == "lifecycle" && lifecycle.is_block() && setting.name == "prevent_destroy"
            }
            _ => false,
        });
    }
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
    /// Whether the module has a `provider` block for the default configuration.
    pub is_configured: bool,
}

/// Replaces a module's `terraform` blocks and its `provider` blocks that have nothing left in them with requirements.
///
/// The module under test gets the aliases of such blocks from its caller, so that one provider process can serve them all.
pub(crate) fn take_requirements(
    folder: &mut Folder,
    in_use: &BTreeSet<String>,
    is_root: bool,
) -> BTreeMap<String, Requirement> {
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
    let is_empty = |block: &Node| block.children.iter().all(|setting| is_root && setting.name == "alias");
    for block in config.blocks("provider") {
        let local = block.labels().join(".");
        match (required.get_mut(&local), block.child("alias").and_then(Node::string)) {
            (Some(requirement), Some(alias)) if is_empty(block) => {
                _ = requirement.aliases.insert(format!("{local}.{alias}"))
            }
            (Some(requirement), None) => requirement.is_configured |= !is_empty(block),
            _ => {}
        }
    }
    let is_unused = |reference: &str| {
        !in_use.contains(&config.provider_name(reference.split(['.', '[']).next().unwrap_or_default()))
    };
    folder.remove(|trail| match trail {
        [block] if block.name == "provider" => is_empty(block) || is_unused(&block.labels().join(".")),
        [block] => block.name == "terraform",
        [block, map, entry] if block.name == "module" && map.name == "providers" => {
            entry.reference().is_some_and(is_unused)
        }
        _ => false,
    });
    required
}

/// A `terraform` block with no version limits. The harness supplies each binary, so one namespace serves for all.
pub(crate) fn terraform_block(required: &BTreeMap<String, Requirement>, folder: &Folder, request: &Request) -> String {
    let mut text = "terraform {\n  required_providers {\n".to_owned();
    for (local, Requirement { own_name, aliases, .. }) in required {
        let namespace = if is_mocked(own_name, request) { NAMESPACE } else { "hashicorp" };
        let (source, aliases) =
            (quote(&format!("{namespace}/{own_name}")), Vec::from_iter(aliases.iter().cloned()).join(", "));
        let _ = writeln!(text, "    {local} = {{ source = {source}, configuration_aliases = [{aliases}] }}");
    }
    if folder.mocked.iter().any(|symbol| symbol.starts_with(&format!("data.{}.", NETWORKED.0))) {
        let _ = writeln!(text, "    {} = {{ source = \"{}/tls\" }}", NETWORKED.1, NAMESPACE);
    }
    // The engine's own functions need it.
    text + "    terraform = { source = \"terraform.io/builtin/terraform\" }\n  }\n}\n"
}

/// A utility's type that would reach the network, and the local name of the mock that takes it.
pub(crate) const NETWORKED: (&str, &str) = ("tls_certificate", "tls-mock");

/// Whether the mock answers for the provider with this own name.
pub(crate) fn is_mocked(name: &str, request: &Request) -> bool {
    name != "terraform"
        && (!unused::is_available(name, &request.providers) || (name == "external" && !request.allow_code))
}
