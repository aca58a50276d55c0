//! Where the user's files are in the engine's copy. They keep their places in relation to each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::assets::{Assets, is_private};
use super::tree::Tree;
use tfconform_core::error::InputError;
use tfconform_core::hcl::{Node, is_configuration};
use tfconform_core::source::Source;

const MAX_BYTES: usize = 32 << 20;

pub(crate) struct Layout<'a> {
    folder: &'static str,
    tree: &'a Tree,
    /// The deepest folder that has below it all that the module may read.
    top: &'a Path,
}

impl<'a> Layout<'a> {
    pub fn new(tree: &'a Tree, assets: &Assets, folder: &'static str) -> Self {
        let mut layout = Self { folder, tree, top: &tree.root };
        let own = || tree.folders.iter().filter(|(path, _)| layout.package(path).is_none());
        // An expression can put a path together in any way, but each step up shows in its text.
        let highest = own().map(|(path, folder)| {
            let sources = folder
                .nodes()
                .filter(|(_, it)| it.name != "variable" || it.child("default").is_some())
                .flat_map(|(_, it)| it.descendants());
            let sources = sources
                .filter(|it| !matches!(&*it.name, "description" | "error_message" | "source"))
                .filter_map(Node::source);
            let steps = sources.map(|it| it.replace("...", "").matches("..").count() + it.matches("dirname(").count());
            path.ancestors().take(steps.max().unwrap_or_default() + 1).last().unwrap_or(path)
        });
        let all = Vec::from_iter(
            highest.chain(assets.all.iter().map(PathBuf::as_path).filter(|it| layout.package(it).is_none())),
        );
        let top = tree.root.ancestors().find(|top| all.iter().all(|path| path.starts_with(top)));
        layout.top = top.unwrap_or(&tree.root);
        layout
    }

    fn package<'p>(&self, path: &'p Path) -> Option<(usize, &'p Path)> {
        self.tree
            .packages
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, package)| Some((at, path.strip_prefix(package).ok()?)))
    }

    pub fn path(&self, absolute: &Path) -> PathBuf {
        let (start, below) = match self.package(absolute) {
            Some((at, below)) => (format!("{}-remote/{at}", self.folder), below),
            None => (self.folder.to_owned(), absolute.strip_prefix(self.top).unwrap_or(Path::new(""))),
        };
        // The engine takes a backslash in a module's source for a slash.
        Path::new(&start).iter().chain(below).map(|name| name.to_string_lossy().replace('\\', "_")).collect()
    }

    /// The `source` by which the module in one folder calls that in another.
    pub fn source(&self, from: &Path, to: &Path) -> String {
        let (from, to) = (self.path(from), self.path(to));
        let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
        let path = PathBuf::from_iter(from.iter().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)));
        if path.starts_with("..") { format!("{}/", path.display()) } else { format!("./{}", path.display()) }
    }

    pub fn read(&self, source: &dyn Source, assets: &Assets) -> Result<BTreeMap<PathBuf, Vec<u8>>, InputError> {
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
            if let Some(below) = path.strip_prefix(&self.tree.root).ok().filter(|_| assets.from_root.contains(path)) {
                files.insert(below.to_owned(), bytes.clone());
            }
            files.insert(self.path(path), bytes);
        }
        Ok(files)
    }

    /// A link to all else that is in the folders of the copy, since only the engine knows what an expression reads.
    pub fn links(
        &self,
        source: &dyn Source,
        assets: &Assets,
        files: &BTreeMap<PathBuf, Vec<u8>>,
    ) -> BTreeMap<PathBuf, PathBuf> {
        let own = self.tree.folders.keys().map(PathBuf::as_path).chain(assets.all.iter().filter_map(|it| it.parent()));
        let folders =
            own.filter(|it| self.package(it).is_none()).flat_map(Path::ancestors).filter(|it| it.starts_with(self.top));
        let is_read_by_the_engine =
            |path: &Path| is_configuration(path) && path.parent().is_some_and(|it| self.tree.folders.contains_key(it));
        let entries = BTreeSet::from_iter(folders).into_iter().flat_map(|folder| source.entries(folder));
        let mut links = BTreeMap::new();
        for entry in entries.filter(|it| !is_private(it) && !is_read_by_the_engine(it)) {
            let from_root = entry
                .strip_prefix(&self.tree.root)
                .ok()
                .filter(|it| it.iter().count() == 1 && !it.to_string_lossy().contains("module"));
            let places = from_root.map(PathBuf::from).into_iter().chain([self.path(&entry)]);
            let is_free =
                |place: &PathBuf| files.range(place.clone()..).next().is_none_or(|(next, _)| !next.starts_with(place));
            links.extend(places.filter(is_free).map(|place| (place, entry.clone())));
        }
        links
    }
}
