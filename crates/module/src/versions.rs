//! The versions of the providers and of the engine that a module accepts, and those that its lock file has.

use tfconform_core::error::{InputError, Place};
use tfconform_core::hcl::{File, Node};
use tfconform_core::input::source::Source;
use tfconform_core::scenario::Wanted;
use tfconform_core::spec::version::{Range, Version};
use tfconform_core::spec::{Label, ProviderName};

use crate::tree::{Folder, Tree};

/// A limit that the module sets on the version of a provider or of the engine.
#[derive(Debug)]
pub(crate) struct Constraint {
    /// A provider's own name, or `None` for the engine.
    pub provider: Option<String>,
    pub range: Range,
    pub place: Place,
}

impl Constraint {
    /// A build of no release is never ruled out.
    pub fn excludes(&self, Label { name, version }: &Label<'_>) -> bool {
        self.provider.as_deref().map_or(matches!(*name, "tofu" | "terraform"), |provider| provider == *name)
            && *version != Version::Dev
            && !self.range.contains(version)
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
            let languages = file.config.blocks("language");
            let of_tofu =
                languages.filter_map(|block| Some((None, block.child("compatible_with")?.child("opentofu")?)));
            constraints.extend(providers.chain(engine).chain(of_tofu).filter_map(|(provider, limit)| {
                let range = with_whole_versions(limit.string()?).try_into().ok()?;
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

/// To the engines `2.25` is 2.25.0 alone, where a [`Range`] takes it for all its releases.
fn with_whole_versions(limit: &str) -> String {
    let whole = |condition: &str| {
        let number = condition.trim_start_matches(['=', '!', ' ']);
        let is_exact = number.starts_with(|it: char| it.is_ascii_digit());
        let missing = if is_exact { 2_usize.saturating_sub(number.matches('.').count()) } else { 0 };
        format!("{condition}{}", ".0".repeat(missing))
    };
    limit.split(',').map(str::trim).map(whole).collect::<Vec<_>>().join(", ")
}

/// A module's lock file, if it has one.
pub(crate) struct Lock(Option<File>);

impl Lock {
    pub fn read(source: &dyn Source, tree: &Tree) -> Result<Self, InputError> {
        let path = tree.root.join(".terraform.lock.hcl");
        source.entry_at(&path).map(|_| File::configuration(source.document(&path)?)).transpose().map(Self)
    }

    pub fn version_of(&self, name: &str) -> Option<Version> {
        let mut blocks = self.0.as_ref()?.config.blocks("provider");
        let own = blocks.find(|block| block.labels().iter().any(|address| is_source_of(name, address)))?;
        own.child("version")?.string()?.parse().ok()
    }
}

fn is_source_of(name: &str, address: &str) -> bool {
    address.rsplit('/').next().is_some_and(|it| it.eq_ignore_ascii_case(name))
}

pub(crate) fn wanted(source: &dyn Source, tree: &Tree, providers: &[ProviderName]) -> Result<Vec<Wanted>, InputError> {
    let lock = Lock::read(source, tree)?;
    let (sources, constraints) = (sources(tree), constraints(tree));
    let wanted = |name: &ProviderName| {
        let limits = constraints.iter().filter(|it| it.provider.as_deref() == Some(name.as_str()));
        Wanted {
            name: name.clone(),
            sources: sources.iter().filter(|(address, _)| is_source_of(name.as_str(), address)).cloned().collect(),
            locked: lock.version_of(name.as_str()),
            limits: limits.map(|it| (it.range.clone(), it.place.clone())).collect(),
            by_syntax: by_syntax(tree).filter(|_| name.as_str() == "helm"),
        }
    };
    Ok(providers.iter().map(wanted).collect())
}

/// The helm provider takes `set` and the like as blocks only up to version 2.
fn by_syntax(tree: &Tree) -> Option<Range> {
    let blocks = tree.folders.values().flat_map(Folder::nodes);
    let releases = blocks.filter(|(_, it)| it.labels().first().is_some_and(|kind| kind.starts_with("helm_")));
    let is_old =
        |it: &Node| it.is_block() && matches!(it.effective_name(), "set" | "set_list" | "set_sensitive" | "postrender");
    releases.flat_map(|(_, it)| &it.children).any(is_old).then(|| "< 3.0.0".to_owned().try_into().ok())?
}
