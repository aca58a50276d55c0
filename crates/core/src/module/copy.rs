//! The copy of a module that the engine gets, and the root module that calls it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::assets::Assets;
use super::inputs::{Values, variables};
use super::providers::{self, Requirement};
use super::tree::Tree;
use super::{CALL, Trial};
use crate::error::InputError;
use crate::hcl::{File, Node, normalize, quote};
use crate::source::Source;
use crate::yaml::Document;

/// The folder of the copy, beside the root module.
pub(super) const FOLDER: &str = "module";
/// That of an earlier revision.
pub(super) const EARLIER_FOLDER: &str = "earlier-module";
const REQUIREMENTS: &str = "tfconform-providers.tf";
const MAX_BYTES: usize = 32 << 20;

/// What the `module` block of every step has in common.
#[derive(Debug)]
pub(super) struct Call {
    source: String,
    required: BTreeMap<String, Requirement>,
    sensitive: BTreeSet<String>,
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
        text + "}\n"
    }
}

pub(super) struct Copied {
    /// By path from the generated root module, here and in `originals`.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub originals: BTreeMap<PathBuf, File>,
    pub call: Call,
}

/// Makes the files of the copy, and points the paths among the trials' inputs into it.
pub(super) fn make(
    source: &dyn Source,
    tree: &Tree,
    trials: &mut [Trial],
    folder: &'static str,
) -> Result<Copied, InputError> {
    let mut values: BTreeMap<(String, String), File> = BTreeMap::new();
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
    let relocated = |trail: &[&Node]| match trail {
        [block, setting] if block.name == "module" && setting.name == "source" => None,
        // A variable's default cannot have a template, but it can have the plain string that this gives for one.
        _ => confined_file(trail).or_else(|| trail.last()?.with_parent_paths_from(&module_source, &is_asset)),
    };
    values.values_mut().for_each(|file| file.replace(relocated));
    for (name, value) in trials.iter_mut().flat_map(|trial| &mut trial.steps).flatten() {
        let text = values[&(name.clone(), value.clone())].text();
        *value = text.split_once(" = ").map_or("", |(_, value)| value).to_owned();
    }

    let (in_use, mut required_by_root, mut originals) = (providers::in_use(tree), BTreeMap::new(), BTreeMap::new());
    for (path, mut folder) in tree.folders.clone() {
        let required = providers::take_requirements(&mut folder, &in_use, path == tree.root);
        files.insert(layout.path(&path).join(REQUIREMENTS), providers::terraform_block(&required).into());

        for (name, mut file) in folder.files {
            file.replace(relocated);
            files.insert(layout.path(&path).join(&name), file.text().into());
            originals.insert(layout.path(&path).join(name), file);
        }
        if path == tree.root {
            required_by_root = required;
        }
    }
    let sensitive = variables(tree).into_iter().filter(|(_, it)| it.is_sensitive).map(|(name, _)| name).collect();
    Ok(Copied { files, originals, call: Call { source: module_source, required: required_by_root, sensitive } })
}

/// An expression that keeps the file of a `local_file` resource inside the work folder.
fn confined_file(trail: &[&Node]) -> Option<String> {
    let [block, setting] = trail else { return None };
    let writes =
        block.name == "resource" && matches!(block.labels().first()?.as_str(), "local_file" | "local_sensitive_file");
    let name = setting.source().filter(|_| writes && setting.name == "filename")?;
    let end = if name.starts_with("<<") { "\n" } else { "" };
    Some(format!(
        r#"[for name in [{name}{end}] : can(regex("^/|\\.\\.", name)) ? "outside/${{sha1(name)}}" : name][0]"#
    ))
}

/// Where the user's files go in the copy. They keep their places in relation to each other.
struct Layout<'a> {
    folder: &'static str,
    root: &'a Path,
    /// The deepest folder that has all of them below it.
    top: &'a Path,
}

impl<'a> Layout<'a> {
    fn new(tree: &'a Tree, assets: &Assets, folder: &'static str) -> Self {
        let holds_all = |top: &&Path| tree.folders.keys().chain(&assets.all).all(|path| path.starts_with(top));
        Self { folder, root: &tree.root, top: tree.root.ancestors().find(holds_all).unwrap_or(&tree.root) }
    }

    fn path(&self, absolute: &Path) -> PathBuf {
        Path::new(self.folder).iter().chain(absolute.strip_prefix(self.top).unwrap_or(Path::new(""))).collect()
    }

    fn read(&self, source: &dyn Source, assets: &Assets) -> Result<BTreeMap<PathBuf, Vec<u8>>, InputError> {
        let (mut files, mut size) = (BTreeMap::new(), 0);
        for path in &assets.all {
            let bytes = source.bytes(path)?;
            size += bytes.len();
            if size > MAX_BYTES {
                let message = format!(
                    "with {}, the files that the module mentions pass the limit of {} MiB",
                    path.display(),
                    MAX_BYTES >> 20
                );
                return Err(
                    InputError::new(message).hint("a folder that it mentions as a whole counts with all that is in it")
                );
            }
            // The engine runs in the generated root module, so that is where it looks for these.
            if let Some(below) = path.strip_prefix(self.root).ok().filter(|_| assets.from_root.contains(path)) {
                files.insert(below.to_owned(), bytes.clone());
            }
            files.insert(self.path(path), bytes);
        }
        Ok(files)
    }
}
