//! What the harness needs to know of a pasted configuration, and the form in which the engine gets it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::{Address, Config, Node, Shape, quote};

/// Provider settings that say which cluster to reach, or as whom.
const CONNECTION: &[&str] = &[
    "client_certificate",
    "client_key",
    "cluster_ca_certificate",
    "config_context",
    "config_context_auth_info",
    "config_context_cluster",
    "config_path",
    "config_paths",
    "exec",
    "host",
    "in_cluster_config",
    "insecure",
    "kubeconfig",
    "kubeconfig_path",
    "load_config_file",
    "password",
    "proxy_url",
    "tls_server_name",
    "token",
    "username",
];

const TOP_LEVEL: &[&str] = &[
    "resource",
    "data",
    "ephemeral",
    "provider",
    "variable",
    "locals",
    "output",
    "module",
    "terraform",
    "import",
    "moved",
    "removed",
    "check",
    "action",
];

static PROVIDER_FUNCTION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\bprovider::([\w-]+)::").ok());

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModuleError {
    #[error(
        "provider \"{provider}\" sets `{setting}`, which could reach another cluster; remove it, as the harness supplies the connection"
    )]
    Connection { provider: String, setting: String },
    #[error("module \"{0}\" is not local; list its folder under `files` and use a source such as \"./NAME\"")]
    RemoteModule(String),
    #[error("`{name}` cannot stand at the top of a configuration; {hint}")]
    TopLevel { name: String, hint: String },
    #[error("a `{0}` block needs a type and a name")]
    Labels(String),
    #[error("`{0}` is declared twice")]
    Duplicate(String),
}

impl Config {
    /// Refuses what could leave the test cluster, and what no provider could be blamed for.
    pub fn check(&self, is_root: bool) -> Result<(), ModuleError> {
        self.check_blocks()?;
        if let Some((node, setting)) = self.blocks("provider").find_map(|node| Some((node, connection_setting(node)?)))
        {
            return Err(ModuleError::Connection { provider: node.labels().join("."), setting });
        }
        for node in self.blocks("module") {
            // A block in an override file need not repeat the source.
            let Some(source) = node.child("source") else { continue };
            let source = source.string().unwrap_or_default();
            let local = source.starts_with("./") || (!is_root && source.split('/').next() == Some(".."));
            if !local || (is_root && source.contains("..")) {
                return Err(ModuleError::RemoteModule(node.labels().join(".")));
            }
        }
        Ok(())
    }

    /// Refuses what cannot stand at the top of a configuration.
    pub fn check_blocks(&self) -> Result<(), ModuleError> {
        let mut declared = BTreeSet::new();
        for node in &self.0 {
            let label = node.labels().join(".");
            match node.name.as_str() {
                name if !node.is_block() || !TOP_LEVEL.contains(&name) => {
                    let hint = crate::error::suggest(name, TOP_LEVEL.iter().copied());
                    return Err(ModuleError::TopLevel { name: name.to_owned(), hint });
                }
                "resource" | "data" if node.labels().len() != 2 => return Err(ModuleError::Labels(node.name.clone())),
                "resource" if !declared.insert(label.clone()) => return Err(ModuleError::Duplicate(label)),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn blocks<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.0.iter().filter(move |node| node.name == name)
    }

    /// Its `resource`, `data` and `ephemeral` blocks, with those inside `check` blocks.
    pub fn typed_blocks(&self) -> impl Iterator<Item = &Node> {
        let scoped = self.blocks("check").flat_map(|check| &check.children);
        self.0.iter().chain(scoped).filter(|node| matches!(node.name.as_str(), "resource" | "data" | "ephemeral"))
    }

    /// The types of its resources, data sources and ephemeral resources, and those that `removed` and `moved` name.
    pub fn resource_types(&self) -> BTreeSet<String> {
        let declared = self.typed_blocks().filter_map(|node| node.labels().first().cloned());
        let earlier = self.blocks("removed").chain(self.blocks("moved")).filter_map(|block| block.child("from"));
        declared.chain(earlier.filter_map(|from| Some(Address::parse(from.reference()?)?.resource_type))).collect()
    }

    /// The `source` that its `required_providers` gives for each local name.
    pub fn declared_sources(&self) -> BTreeMap<&str, &str> {
        let entries = self.required_providers();
        entries.filter_map(|entry| Some((entry.name.as_str(), entry.child("source")?.string()?))).collect()
    }

    pub fn required_providers(&self) -> impl Iterator<Item = &Node> {
        let settings = self.blocks("terraform").flat_map(|block| &block.children);
        settings.filter(|setting| setting.name == "required_providers").flat_map(|list| &list.children)
    }

    /// The own name of the provider that has the name `local` in this module.
    pub fn provider_name(&self, local: &str) -> String {
        let source = self.declared_sources().get(local).copied();
        source.and_then(|source| source.rsplit('/').next()).unwrap_or(local).to_lowercase()
    }

    /// The providers that it uses, in order of first use: each one's local name and its own name.
    pub fn providers(&self) -> Vec<(String, String)> {
        let mut locals: Vec<&str> = Vec::new();
        for node in self.typed_blocks() {
            locals.extend(node.provider());
        }
        for source in self.0.iter().flat_map(Node::descendants).filter_map(Node::source) {
            let calls = PROVIDER_FUNCTION.iter().flat_map(|pattern| pattern.captures_iter(source));
            locals.extend(calls.filter_map(|call| Some(call.get(1)?.as_str())));
        }
        let mut observed = BTreeSet::from(["terraform"]);
        locals
            .into_iter()
            .filter(|local| observed.insert(local))
            .map(|local| (local.to_owned(), self.provider_name(local)))
            .collect()
    }

    /// Its `provider` blocks as text, to tell when a running provider would be configured differently.
    pub fn provider_settings(&self) -> String {
        Config(self.blocks("provider").cloned().collect()).to_string()
    }

    pub fn has_provider_alias(&self) -> bool {
        self.blocks("provider").any(|provider| provider.child("alias").is_some())
    }

    /// The name and the source of each `module` block.
    pub fn module_calls(&self) -> Vec<String> {
        self.blocks("module")
            .map(|it| format!("{} {:?}", it.symbol(), it.child("source").map(Node::expression)))
            .collect()
    }

    pub fn has_modules(&self) -> bool {
        self.blocks("module").next().is_some()
    }

    pub fn variables_without_default(&self) -> Vec<String> {
        self.blocks("variable").filter(|v| v.child("default").is_none()).map(|v| v.labels().join(".")).collect()
    }

    /// Strings that are secret on the face of it: defaults of sensitive variables, and arguments of `sensitive()`.
    pub fn sensitive_strings(&self) -> Vec<String> {
        let marked = self.blocks("variable").filter(|v| v.child("sensitive").and_then(Node::source) == Some("true"));
        let nodes = || self.0.iter().flat_map(Node::descendants);
        let wrapped = nodes().filter(|node| matches!(&node.shape, Shape::Call(function) if function == "sensitive"));
        let values = marked.filter_map(|variable| variable.child("default")).chain(wrapped).flat_map(Node::descendants);
        let called = nodes().filter_map(|node| node.source()?.strip_prefix("sensitive(")?.strip_suffix(')'));
        let called = called.filter_map(|argument| serde_json::from_str(argument).ok());
        values.filter_map(Node::string).map(str::to_owned).chain(called).collect()
    }

    /// The text for the engine. `sources` has the address of each provider that the scenario uses, by its own name.
    ///
    /// A pasted `terraform` block goes, with its back end and version limits, and so do the settings of unused
    /// providers and `prevent_destroy`, since every scenario ends in a destroy.
    pub fn for_engine(&self, sources: &BTreeMap<String, String>) -> String {
        let mut required: BTreeMap<String, &String> = BTreeMap::new();
        let used = self.providers();
        for (name, source) in sources.iter().filter(|(name, _)| !used.iter().any(|(_, own)| own == *name)) {
            required.insert(name.clone(), source);
        }
        required.extend(used.into_iter().filter_map(|(local, name)| Some((local, sources.get(&name)?))));

        let mut kept = self.clone();
        kept.0.retain(|node| match node.name.as_str() {
            "terraform" => false,
            "provider" => node.labels().iter().all(|local| required.contains_key(local)),
            _ => true,
        });
        for node in &mut kept.0 {
            if node.name == "provider" {
                node.children.retain(|setting| setting.name != "version");
            }
            for lifecycle in node.children.iter_mut().filter(|child| child.name == "lifecycle") {
                lifecycle.children.retain(|setting| setting.name != "prevent_destroy");
            }
        }
        let mut text = format!("{kept}\nterraform {{\n  required_providers {{\n");
        for (local, source) in required {
            let _ = writeln!(text, "    {local} = {{ source = {} }}", quote(source));
        }
        text + "  }\n}\n"
    }
}

impl Node {
    /// The local name of the provider of a `resource`, `data` or `ephemeral` block.
    pub fn provider(&self) -> Option<&str> {
        let chosen = self.child("provider").and_then(Node::reference).and_then(|name| name.split(['.', '[']).next());
        chosen.or_else(|| self.labels().first()?.split('_').next())
    }
}

/// Looks at a provider's own settings and at those that it nests under `kubernetes`, as the helm provider does.
fn connection_setting(provider: &Node) -> Option<String> {
    let nested = provider.children.iter().filter(|child| child.effective_name() == "kubernetes");
    let opaque = |node: &Node| !matches!(node.shape, Shape::Block { .. } | Shape::Object) || node.name == "dynamic";
    let computed_key = |node: &Node| node.children.iter().any(|key| key.name.contains(['(', '$', '.']));
    if nested.clone().any(|node| opaque(node) || computed_key(node)) {
        return Some("kubernetes".to_owned());
    }
    let harmless = |node: &Node| node.name == "load_config_file" && node.source() == Some("true");
    let mut settings = provider.children.iter().chain(nested.flat_map(|node| &node.children));
    settings
        .find(|node| CONNECTION.contains(&node.effective_name()) && !harmless(node))
        .map(|n| n.effective_name().into())
}
