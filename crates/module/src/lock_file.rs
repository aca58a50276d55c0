//! A module's lock file. The engine does not get it, but it tells which upgrade the user has ahead.

use super::providers;
use super::tree::Tree;
use tfconform_core::hcl::{File, Node};
use tfconform_core::source::Source;
use tfconform_core::spec::{ProviderName, ProviderSpec};

/// Names the locked providers whose version is not the one that the harness tests by default.
pub(crate) fn note(source: &dyn Source, tree: &Tree) -> Option<String> {
    let file = File::configuration(source.document(&tree.root.join(".terraform.lock.hcl")).ok()?).ok()?;
    let in_use = providers::in_use(tree);
    let locked = |block: &Node| {
        let name: ProviderName = block.labels().first()?.rsplit('/').next()?.parse().ok()?;
        let spec: ProviderSpec = format!("{name}@{}", block.child("version")?.string()?).parse().ok()?;
        let is_other = !name.is_utility() && ProviderSpec::default_for(&name)? != spec;
        (is_other && in_use.contains(name.as_str())).then(|| spec.to_string())
    };
    let specs: Vec<_> = file.config.blocks("provider").filter_map(locked).collect();
    (!specs.is_empty()).then(|| {
        let specs = specs.join(" and ");
        format!("The lock file is not used. It has {specs}, which --provider and --upgrade-from can name")
    })
}
