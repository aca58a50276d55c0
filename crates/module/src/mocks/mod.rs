//! Finds the providers that the mock answers for, and tells it the address of each block.

mod file;
mod modules;
pub(crate) mod reads;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tfconform_core::error::{InputError, suggest};
use tfconform_core::hcl::{Node, quote};
use tfconform_core::input::source::Source;
use tfconform_core::modules::mock::{ADDRESS, Mock, OUTPUTS_READ, REMOTE_STATE};
use tfconform_core::spec::PROVIDER_PREFIX;

use crate::mock_file::MockFile;
pub(crate) use crate::mock_file::Subject;
use crate::providers::{Diverted, is_mocked};
use crate::tree::{Folder, Tree, address_of};
use crate::{Request, versions};
pub(crate) use modules::{STAND_IN_FILE, fill as fill_stand_ins};
use reads::Tracer;

/// The variable by which a called module of the copy knows the address of its instance, with a dot at the end.
const CALL: &str = "tfconform_call";

/// Finds the mocks, and marks in each folder the blocks and the calls that they answer for.
pub(crate) fn of(
    source: &dyn Source,
    tree: &mut Tree,
    as_written: &Tree,
    request: &Request,
) -> Result<Vec<Mock>, InputError> {
    let mut all = BTreeMap::<String, Mock>::new();
    for folder in tree.folders.values_mut() {
        let config = folder.config();
        for (_, name) in config.providers().into_iter().filter(|(_, name)| is_mocked(name, request)) {
            all.entry(name).or_default();
        }
        for block in config.typed_blocks() {
            let diverted = Diverted::of(block).map(|diverted| diverted.mock.to_owned());
            let name = diverted.clone().unwrap_or_else(|| config.provider_name(block.provider().unwrap_or_default()));
            if let Some(kind) = block.labels().first()
                && (diverted.is_some() || is_mocked(&name, request))
            {
                all.entry(name).or_default().types.insert(kind.clone());
                folder.mocked.insert(block.symbol());
            }
        }
    }
    for _ in 0..tree.folders.len() {
        let with_mocks: BTreeSet<_> =
            tree.folders.iter().filter(|(_, it)| it.rests_on_the_mock()).map(|(path, _)| path.clone()).collect();
        for Folder { calls, mocked, .. } in tree.folders.values_mut() {
            mocked.extend(
                calls.iter().filter(|(_, path)| with_mocks.contains(*path)).map(|(name, _)| format!("module.{name}")),
            );
        }
    }
    let sources = versions::sources(as_written);
    let constraints = versions::constraints(as_written);
    let lock = versions::Lock::read(source, as_written)?;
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
            locked: lock.version_of(&name),
            installed: installed.iter().rfind(is_it).cloned(),
            name,
            ..mock
        }
    };
    Ok(all.into_iter().map(complete).collect())
}

/// What a called module of the copy has to declare for [`overrides`].
pub(crate) fn declarations(folder: &Folder) -> String {
    if folder.key.is_empty() || !folder.rests_on_the_mock() {
        String::new()
    } else {
        format!("variable \"{CALL}\" {{ default = \"\" }}\n")
    }
}

/// The text of an override file that tells the mock each instance's address. It is empty if there is no such block.
pub(crate) fn overrides(tree: &Tree, folder: &Folder) -> String {
    let mut blocks = BTreeMap::<_, Vec<&Node>>::new();
    for (_, block) in folder.nodes().filter(|(_, it)| it.name != "ephemeral" && folder.mocked.contains(&it.symbol())) {
        blocks.entry(block.symbol()).or_default().push(block);
    }
    let call = if folder.key.is_empty() { String::new() } else { format!("${{var.{CALL}}}") };
    let mut text = String::new();
    for (symbol, parts) in &blocks {
        let [first, ..] = parts[..] else { continue };
        let has = |name| parts.iter().any(|it| it.child(name).is_some());
        let key = match (has("count"), has("for_each")) {
            (true, _) => "[${count.index}]",
            (_, true) => "[${jsonencode(each.key)}]",
            _ => "",
        };
        let labels: Vec<_> = first.labels().iter().map(|label| quote(label)).collect();
        text += &format!("{} {} {{\n", first.name, labels.join(" "));
        if first.name == "module" {
            text += &format!("  {CALL} = \"{call}{symbol}{key}.\"\n");
        } else {
            text += &format!("  {ADDRESS} = \"{call}{symbol}{key}\"\n");
        }
        if let Some(diverted) = Diverted::of(first) {
            text += &format!("  provider = {}\n", diverted.local_name());
            if diverted.resource_type == REMOTE_STATE {
                text += &format!("  {OUTPUTS_READ} = {}\n", quote(&outputs_read(tree, folder, symbol)));
            }
        }
        text += "}\n";
    }
    text
}

/// The shape of what any module of the tree reads from one remote state, as JSON.
fn outputs_read(tree: &Tree, folder: &Folder, symbol: &str) -> String {
    let mut tracer = Tracer::new(tree);
    for reader in tree.folders.values() {
        for (_, block) in reader.nodes() {
            tracer.follow(&reader.key, block, &[]);
        }
    }
    let is_here = |calls: &[String]| tree.folder_at(calls).is_some_and(|it| it.key == folder.key);
    let own = tracer.found.iter().filter(|read| read.symbol == symbol && is_here(&read.calls));
    reads::shape(own.map(|read| &read.path[..]))["outputs"].to_string()
}

/// An error for each `override_` block whose target is no mocked block and no call.
pub(crate) fn stray_targets(given: &MockFile, tree: &Tree) -> Vec<InputError> {
    let mut blocks = Vec::new();
    let mut calls = BTreeMap::new();
    for (names, folder) in tree.every_call() {
        let own = folder.mocked.iter().filter(|symbol| !symbol.starts_with("module."));
        blocks.extend(own.map(|symbol| format!("{}.{symbol}", address_of(&names)).trim_start_matches('.').to_owned()));
        if let Some((name, outer)) = names.split_last()
            && let Some(caller) = tree.folder_at(outer)
        {
            calls.insert(address_of(&names), (folder, caller.address(&format!("module.{name}"))));
        }
    }
    let mut errors = Vec::new();
    for entry in &given.entries {
        let error = match &entry.subject {
            Subject::Block(target) if !blocks.contains(&target.block()) => {
                InputError::new(format!("`{target}` is not mocked"))
                    .hint(suggest(&target.block(), blocks.iter().map(String::as_str)))
            }
            Subject::Module(target) => match calls.get(&target.block()) {
                Some((folder, _)) if folder.is_stand_in => continue,
                Some((_, first)) => modules::only_in_part(first, &target.block(), given),
                None => InputError::new(format!("there is no call `{target}`"))
                    .hint(suggest(&target.block(), calls.keys().map(String::as_str))),
            },
            Subject::Block(_) | Subject::Type(_) => continue,
        };
        errors.push(error.at(&entry.place));
    }
    errors
}
