//! Finds the providers that the mock answers for, and tells it the address of each block.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::providers::{NETWORKED, is_mocked};
use super::tree::{Folder, Tree};
use super::{Request, versions};
use tfconform_core::error::{InputError, suggest};
use tfconform_core::hcl::Node;
use tfconform_core::hcl::instance::is_instance_of;
use tfconform_core::input::source::Source;
use tfconform_core::modules::mock::{ADDRESS, Mock, MockValues};
use tfconform_core::spec::PROVIDER_PREFIX;

/// Finds the mocks, and marks in each folder the blocks and the calls that they answer for.
pub(crate) fn of(source: &dyn Source, tree: &mut Tree, as_written: &Tree, request: &Request) -> Vec<Mock> {
    let mut all = BTreeMap::<String, Mock>::new();
    for folder in tree.folders.values_mut() {
        let config = folder.config();
        for (_, name) in config.providers().into_iter().filter(|(_, name)| is_mocked(name, request)) {
            all.entry(name).or_default();
        }
        for block in config.typed_blocks() {
            let (name, kind) = (config.provider_name(block.provider().unwrap_or_default()), block.labels().first());
            if let Some(kind) = kind.filter(|kind| is_mocked(&name, request) || *kind == NETWORKED.0) {
                all.entry(name).or_default().types.insert(kind.clone());
                folder.mocked.insert(block.symbol());
            }
        }
    }
    for _ in 0..tree.folders.len() {
        let with_mocks = BTreeSet::from_iter(
            tree.folders.iter().filter(|(_, it)| !it.mocked.is_empty()).map(|(path, _)| path.clone()),
        );
        for Folder { calls, mocked, .. } in tree.folders.values_mut() {
            mocked.extend(
                calls.iter().filter(|(_, path)| with_mocks.contains(*path)).map(|(name, _)| format!("module.{name}")),
            );
        }
    }
    let (sources, constraints) = (versions::sources(as_written), versions::constraints(as_written));
    // To give its schema a provider has to run, and a pull request can put any program there.
    let installed = request.allow_code.then(|| source.files(&tree.root.join(".terraform/providers"), &|_| false));
    let installed = installed.and_then(Result::ok).unwrap_or_default();
    let complete = |(name, mock): (String, Mock)| {
        let declared = sources
            .iter()
            .map(|(it, _)| it)
            .find(|it| it.rsplit('/').next().is_some_and(|it| it.eq_ignore_ascii_case(&name)));
        let program = format!("{PROVIDER_PREFIX}{name}");
        let is_it = |path: &&PathBuf| {
            path.file_name().is_some_and(|it| it.to_string_lossy().split('_').next() == Some(&program))
        };
        Mock {
            source: declared.cloned().unwrap_or_else(|| format!("hashicorp/{name}")),
            ranges: constraints
                .iter()
                .filter(|it| it.provider.as_ref() == Some(&name))
                .map(|it| it.range.clone())
                .collect(),
            installed: installed.iter().rfind(is_it).cloned(),
            name,
            ..mock
        }
    };
    all.into_iter().map(complete).collect()
}

/// The text of an override file that tells the mock each block's address. It is empty if there is no such block.
pub(crate) fn overrides(folder: &Folder) -> String {
    let mut blocks = BTreeMap::<_, Vec<&Node>>::new();
    let is_mocked =
        |block: &&Node| matches!(&*block.name, "resource" | "data") && folder.mocked.contains(&block.symbol());
    folder.nodes().map(|(_, it)| it).filter(is_mocked).for_each(|it| blocks.entry(it.symbol()).or_default().push(it));
    let block = |(symbol, parts): (&String, &Vec<&Node>)| {
        let (first, has) = (parts.first()?, |name| parts.iter().any(|it| it.child(name).is_some()));
        let [kind, name] = first.labels() else { return None };
        let key = match (has("count"), has("for_each")) {
            (true, _) => "[${count.index}]",
            (_, true) => "[${jsonencode(each.key)}]",
            _ => "",
        };
        let provider = if kind == NETWORKED.0 { format!("  provider = {}\n", NETWORKED.1) } else { String::new() };
        Some(format!(
            "{} \"{kind}\" \"{name}\" {{\n{provider}  {ADDRESS} = \"{}{key}\"\n}}\n",
            first.name,
            folder.address(symbol)
        ))
    };
    blocks.iter().filter_map(block).collect()
}

/// An error for each `override_` block whose target is not mocked.
pub(crate) fn stray_targets(given: &MockValues, tree: &Tree) -> Vec<InputError> {
    let all = Vec::from_iter(tree.folders.values().flat_map(|it| it.mocked.iter().map(|symbol| it.address(symbol))));
    let stray = given.targets.iter().filter(|(target, _)| !all.iter().any(|it| is_instance_of(target, it)));
    let error = |target| {
        InputError::new(format!("`{target}` is not mocked")).hint(suggest(target, all.iter().map(String::as_str)))
    };
    stray.map(|(target, place)| error(target).at(place)).collect()
}
