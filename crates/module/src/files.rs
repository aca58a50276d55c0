//! Gathers the files of the copy: the module's folders, and what it can reach from them by a relative path.
//!
//! Only the engine knows what an expression reads, so the text never decides that a file of the module's is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tfconform_core::error::InputError;
use tfconform_core::hcl::{Node, is_configuration, normalize};
use tfconform_core::input::source::{Entry, Source};
use tfconform_core::modules::project::Content;
use tfconform_core::object::{items, text};

use crate::inputs::is_automatic;
use crate::tree::Tree;

/// Of the whole copy.
const LIMIT: Size = Size { bytes: 256 << 20, files: 50_000 };
/// Of the files above the module's folders whose names it does not mention.
const SPARE: Size = Size { bytes: 16 << 20, files: 2_000 };

#[derive(Clone, Copy, Debug, Default)]
struct Size {
    bytes: u64,
    files: usize,
}

/// All the expressions of a module and of its inputs, in which the names of files may stand.
#[derive(Debug, Default)]
pub(crate) struct Mentions(Vec<String>);

impl Mentions {
    pub fn of(tree: &Tree, inputs: &[&str]) -> Self {
        let nodes = tree.folders.values().flat_map(|folder| folder.nodes()).flat_map(|(_, it)| it.descendants());
        let is_no_path = |node: &Node| matches!(&*node.name, "description" | "error_message");
        let is_a_call = |node: &Node| node.name == "source" && node.string().is_some_and(crate::tree::is_local);
        let sources = nodes.filter(|node| !is_no_path(node) && !is_a_call(node)).filter_map(Node::source);
        Self(sources.chain(inputs.iter().copied()).map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Whether the name of a file or folder stands anywhere as a part of a path, or as a whole string.
    pub fn has(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_whole = |text: &str, at: usize| {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            before.ends_with(['/', '"']) && (after.is_empty() || after.starts_with(['/', '"', '\n', '\r']))
        };
        self.0.iter().any(|text| text.match_indices(&*name).any(|(at, _)| is_whole(text, at)))
    }

    /// How far a path goes up in one expression at most, and how far one may that is put together from several.
    fn steps_up(&self) -> [usize; 2] {
        let steps = |text: &String| text.replace("...", "").matches("..").count() + text.matches("dirname(").count();
        let most = self.0.iter().map(steps).max().unwrap_or_default();
        [most, self.0.iter().map(steps).sum::<usize>().min(2 * most)]
    }
}

/// By their absolute paths, without the configuration files of the tree. `has_folder` is false for a single file,
/// which may lie among anything.
pub(crate) fn gather(
    source: &dyn Source,
    tree: &Tree,
    mentions: &mut Mentions,
    has_folder: bool,
) -> Result<BTreeMap<PathBuf, Content>, InputError> {
    let mut gatherer =
        Gatherer { source, tree, found: BTreeMap::new(), tried: BTreeSet::new(), left: LIMIT, spare: SPARE };
    let own: Vec<_> = tree.folders.keys().filter(|folder| tree.package_of(folder).is_none()).collect();
    for folder in own.iter().copied().chain(tree.packages.keys()).filter(|it| has_folder || **it != tree.root) {
        gatherer.take(folder, mentions)?;
    }
    if !has_folder {
        gatherer.take_from(&tree.root, Wanted::All, mentions)?;
    }
    // A path may also stand in a file of settings that the module reads.
    let read = gatherer.found.keys().filter(|path| mentions.has(path)).filter_map(|path| source.document(path).ok());
    let lines: Vec<_> = read
        .flat_map(|it| Vec::from_iter(it.text.lines().filter(|it| it.contains("../")).map(str::to_owned)))
        .collect();
    mentions.0.extend(lines);
    let [certain, possible] = mentions.steps_up();
    for folder in own.iter().filter(|_| certain > 0) {
        let top = folder.ancestors().position(|it| source.entry_at(&it.join(".git")).is_some()).unwrap_or_default();
        for (above, steps) in folder.ancestors().zip(0..=top.max(possible)).skip(1) {
            let wanted = if steps <= top.max(certain) { Wanted::All } else { Wanted::Mentioned };
            gatherer.take_from(above, wanted, mentions)?;
        }
    }
    gatherer.take_dependencies_of_charts(mentions)?;

    let mut files = BTreeMap::new();
    for (path, is_program) in gatherer.found {
        match source.all_bytes(&path) {
            Ok(bytes) => _ = files.insert(path, Content { bytes: bytes.into(), is_program }),
            // Nothing says that the module reads it, and the engine will say so if it does.
            Err(_) if gatherer.tried.iter().any(|it| path.starts_with(it)) && !mentions.has(&path) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(files)
}

/// What to take from a folder that is not the module's own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Mentioned,
    /// Also all else for which there is spare room.
    All,
}

struct Gatherer<'a> {
    source: &'a dyn Source,
    tree: &'a Tree,
    /// Each file, with whether it is a program.
    found: BTreeMap<PathBuf, bool>,
    /// The files and folders for which spare room has been looked for.
    tried: BTreeSet<PathBuf>,
    left: Size,
    spare: Size,
}

impl Gatherer<'_> {
    fn take(&mut self, path: &Path, mentions: &Mentions) -> Result<(), InputError> {
        let Some((files, left)) = self.list(path, self.left, mentions) else {
            let (megabytes, count) = (LIMIT.bytes >> 20, LIMIT.files);
            let message =
                format!("with {}, the copy passes its limit of {megabytes} MiB or {count} files", path.display());
            return Err(InputError::new(message).hint("the module's folder counts with all that is in it"));
        };
        self.left = left;
        self.found.extend(files);
        Ok(())
    }

    /// A chart may name another by a path from its own folder.
    fn take_dependencies_of_charts(&mut self, mentions: &mut Mentions) -> Result<(), InputError> {
        let mut seen = BTreeSet::new();
        while let Some(path) = self.found.keys().find(|it| it.ends_with("Chart.yaml") && !seen.contains(*it)).cloned() {
            let chart: Value = self.source.document(&path).and_then(|it| it.parse()).unwrap_or_default();
            let repositories = items(&chart, "/dependencies").iter().map(|it| text(it, "/repository"));
            for folder in repositories.filter_map(|it| it.strip_prefix("file://")).filter(|it| !it.starts_with('/')) {
                self.take(&normalize(&path.with_file_name(folder)), mentions)?;
                mentions.0.push(format!("/{folder}"));
            }
            seen.insert(path);
        }
        Ok(())
    }

    fn take_from(&mut self, folder: &Path, wanted: Wanted, mentions: &Mentions) -> Result<(), InputError> {
        let mut entries = self.source.entries(folder);
        entries.sort();
        for path in entries {
            let leads_to_a_module = self.tree.folders.keys().any(|it| it.starts_with(&path));
            if leads_to_a_module || self.is_left_out(&path, mentions) {
                continue;
            }
            if mentions.has(&path) {
                self.take(&path, mentions)?;
            } else if wanted == Wanted::All
                && !name_of(&path).starts_with('.')
                && self.tried.insert(path.clone())
                && let Some((files, spare)) = self.list(&path, self.spare, mentions)
            {
                self.spare = spare;
                self.found.extend(files);
            }
        }
        Ok(())
    }

    /// The new files at or below `path`, and the room that is then left. `None` if they do not fit.
    fn list(&self, path: &Path, mut room: Size, mentions: &Mentions) -> Option<(Vec<(PathBuf, bool)>, Size)> {
        let mut files = Vec::new();
        // Each with the real folders that lead to it, since a link may lead back to one of them.
        let mut open = vec![(path.to_owned(), Vec::new())];
        while let Some((path, mut above)) = open.pop() {
            match self.source.entry_at(&path).filter(|_| !self.found.contains_key(&path)) {
                Some(Entry::File { size, is_program }) => {
                    room = Size { bytes: room.bytes.checked_sub(size)?, files: room.files.checked_sub(1)? };
                    files.push((path, is_program));
                }
                Some(Entry::Folder(real)) if !above.iter().any(|it: &PathBuf| it.starts_with(&real)) => {
                    above.push(real);
                    let inside = self.source.entries(&path).into_iter().filter(|it| !self.is_left_out(it, mentions));
                    open.extend(inside.map(|it| (it, above.clone())));
                }
                Some(Entry::Folder(_)) | None => {}
            }
        }
        Some((files, room))
    }

    fn is_left_out(&self, path: &Path, mentions: &Mentions) -> bool {
        let name = name_of(path);
        let is_in_a_module = path.parent().is_some_and(|folder| self.tree.folders.contains_key(folder));
        let is_the_engine_s = matches!(&*name, ".terraform" | ".terraform.lock.hcl")
            // `get` would install the modules that the tests call.
            || [".tftest.", ".tofutest."].iter().any(|mark| name.contains(mark))
            || (is_in_a_module && (is_configuration(path) || is_automatic(path)));
        let is_apart =
            matches!(&*name, ".git" | ".terragrunt-cache" | "node_modules" | "tfconform-out" | ".kube" | "kubeconfig")
                || name.ends_with(".kubeconfig")
                || name.contains(".tfstate");
        is_the_engine_s || (is_apart && !mentions.has(path))
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
