//! The copy of a module that the engine gets, and the root module that calls it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::assets::Assets;
use super::providers::Requirement;
use super::tree::Tree;
use super::variables::{Values, variables};
use super::{CALL, Request, Trial, providers};
use crate::layout::Layout;
use crate::mocks;
use tfconform_core::error::InputError;
use tfconform_core::hcl::{File, Node, normalize, quote};
use tfconform_core::source::Source;
use tfconform_core::yaml::Document;

/// The folder of the copy, beside the root module.
pub(crate) const FOLDER: &str = "module";
/// That of an earlier revision.
pub(crate) const EARLIER_FOLDER: &str = "earlier-module";
const REQUIREMENTS: &str = "tfconform-providers.tf";

/// What the `module` block of every step has in common.
#[derive(Debug)]
pub(crate) struct Call {
    source: String,
    required: BTreeMap<String, Requirement>,
    sensitive: BTreeSet<String>,
    /// The `import` blocks, which only a root module can have.
    pub imports: String,
}

impl Call {
    pub fn with(&self, values: &Values) -> String {
        let mut text = format!("module \"{CALL}\" {{\n  source = {}\n", quote(&self.source));
        // A `providers` map replaces inheritance, so it is given only where an alias needs one.
        if self.required.values().any(|requirement| !requirement.aliases.is_empty()) {
            text += "  providers = {\n";
            for (local, Requirement { own_name, aliases, is_configured }) in &self.required {
                for name in aliases.iter().chain((!is_configured).then_some(local)) {
                    let _ = writeln!(text, "    {name} = {own_name}");
                }
            }
            text += "  }\n";
        }
        for (name, value) in values {
            // The harness masks the arguments of `sensitive` in its reports.
            let _ = match self.sensitive.contains(name) {
                true if value.starts_with("<<") => writeln!(text, "  {name} = sensitive({value}\n  )"),
                true => writeln!(text, "  {name} = sensitive({value})"),
                false => writeln!(text, "  {name} = {value}"),
            };
        }
        text + "}\n" + &self.imports
    }
}

pub(crate) struct Copied {
    /// By path from the generated root module, here and in `originals`.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub originals: BTreeMap<PathBuf, File>,
    pub call: Call,
}

/// Makes the files of the copy, and points the paths among the trials' inputs into it.
pub(crate) fn make(
    source: &dyn Source,
    tree: &Tree,
    trials: &mut [Trial],
    folder: &'static str,
    request: &Request,
) -> Result<Copied, InputError> {
    let mut values: BTreeMap<(String, Arc<str>), File> = BTreeMap::new();
    for (name, value) in trials.iter().flat_map(|trial| &trial.steps).flatten().collect::<BTreeSet<_>>() {
        let file = File::values(Document::new("an input", &format!("{name} = {value}")))?;
        values.insert((name.clone(), value.clone()), file);
    }
    let mut assets = Assets::new(tree);
    let blocks = tree.folders.iter().flat_map(|(path, folder)| folder.nodes().map(move |(_, block)| (path, block)));
    let inputs = values.values().flat_map(|file| file.config.nodes()).map(|value| (&tree.root, value));
    blocks.chain(inputs).for_each(|(folder, node)| assets.add(source, node, folder, &tree.root));

    let layout = Layout::new(tree, &assets, folder);
    let mut files = layout.read(source, &assets)?;
    let module_source = format!("./{}", layout.path(&tree.root).display());
    let is_asset = |path: &str| assets.from_root.iter().any(|file| file.starts_with(normalize(&tree.root.join(path))));
    // A variable's default cannot have a template, but it can have the plain string that this gives for one.
    let relocated = |trail: &[&Node]| {
        confined_file(trail).or_else(|| trail.last()?.with_parent_paths_from(&module_source, &is_asset))
    };
    let moved = |(key, mut file): (_, File)| {
        file.replace(relocated);
        (key, Arc::<str>::from(file.text().split_once(" = ").map_or("", |(_, value)| value)))
    };
    let values = BTreeMap::from_iter(values.into_iter().map(moved));
    for (name, value) in trials.iter_mut().flat_map(|trial| &mut trial.steps).flatten() {
        *value = values[&(name.clone(), value.clone())].clone();
    }

    let (in_use, mut required_by_root, mut originals) = (providers::in_use(tree), BTreeMap::new(), BTreeMap::new());
    for (path, mut folder) in tree.folders.clone() {
        let required = providers::take_requirements(&mut folder, &in_use, path == tree.root);
        files.insert(
            layout.path(&path).join(REQUIREMENTS),
            providers::terraform_block(&required, &folder, request).into(),
        );
        let overrides = Some(mocks::overrides(&folder)).filter(|text| !text.is_empty());
        files.extend(overrides.map(|text| (layout.path(&path).join(mocks::OVERRIDES), text.into())));
        folder.remove(|trail| matches!(trail, [block, setting] if block.name == "module" && setting.name == "version"));

        for (name, mut file) in folder.files {
            file.replace(|trail| match trail {
                [block, setting] if block.name == "module" && setting.name == "source" => {
                    Some(quote(&layout.source(&path, folder.calls.get(&block.labels().join("."))?)))
                }
                _ => relocated(trail),
            });
            files.insert(layout.path(&path).join(&name), file.text().into());
            originals.insert(layout.path(&path).join(name), file);
        }
        if path == tree.root {
            required_by_root = required;
        }
    }
    let sensitive = variables(tree).into_iter().filter(|(_, it)| it.is_sensitive).map(|(name, _)| name).collect();
    let call = Call { source: module_source, required: required_by_root, sensitive, imports: String::new() };
    Ok(Copied { links: layout.links(source, &assets, &files), files, originals, call })
}

/// An expression that keeps the file of a `local_file` resource inside the work folder, and away from any link.
fn confined_file(trail: &[&Node]) -> Option<String> {
    let [block, setting] = trail else { return None };
    let writes =
        block.name == "resource" && matches!(block.labels().first()?.as_str(), "local_file" | "local_sensitive_file");
    let name = setting.source().filter(|_| writes && setting.name == "filename")?;
    let end = if name.starts_with("<<") { "\n" } else { "" };
    Some(format!(r#"format("tfconform-written/%s/%s", sha1({name}{end}), basename({name}{end}))"#))
}
