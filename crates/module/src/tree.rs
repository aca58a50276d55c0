//! The configuration files of a module and of the modules that it calls.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Request, all_or_errors};
use crate::Engines;
use tfconform_core::error::{Error, InputError};
use tfconform_core::hcl::{Config, File, Node, in_merging_order, is_configuration, normalize};
use tfconform_core::input::source::{ModuleCall, ModuleFolder, Source};
use tfconform_core::input::yaml::Document;

/// Each remote module is below it in the copy, by the key of its call, so that a new version takes the place of the old.
pub(crate) const PACKAGES: &str = "/tfconform-remote";

#[derive(Clone, Debug)]
pub(crate) struct Tree {
    /// The absolute path of the module under test, and the key of one of `folders`.
    pub root: PathBuf,
    pub folders: BTreeMap<PathBuf, Folder>,
    /// The folders that were downloaded or stand for such, each with the key of the first call that leads into it.
    pub packages: BTreeMap<PathBuf, String>,
}

/// One module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folder {
    /// With their names, in the order in which the engine merges them.
    pub files: Vec<(PathBuf, File)>,
    /// The names of the first calls that lead to it.
    pub key: Vec<String>,
    /// The folder of each module that it calls.
    pub calls: BTreeMap<String, PathBuf>,
    /// The symbols whose values come from the mock.
    pub mocked: BTreeSet<String>,
    /// Whether it takes the place of a module that `override_module` names.
    pub is_stand_in: bool,
}

/// The address of the module at the end of these calls.
pub(crate) fn address_of(calls: &[String]) -> String {
    calls.iter().map(|name| format!("module.{name}")).collect::<Vec<_>>().join(".")
}

impl Folder {
    pub fn rests_on_the_mock(&self) -> bool {
        self.is_stand_in || !self.mocked.is_empty()
    }

    /// Each top-level block, with its file.
    pub fn nodes(&self) -> impl Iterator<Item = (&File, &Node)> {
        self.files.iter().flat_map(|(_, file)| file.config.nodes().iter().map(move |node| (file, node)))
    }

    pub fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a File, &'a Node)> {
        self.nodes().filter(move |(_, node)| node.name == kind)
    }

    pub fn config(&self) -> Config {
        self.files.iter().map(|(_, file)| file.config.clone()).collect()
    }

    pub fn remove(&mut self, unwanted: impl Fn(&[&Node]) -> bool) {
        self.files.iter_mut().for_each(|(_, file)| file.remove(&unwanted));
    }

    /// The address of one of its blocks, from the module under test.
    pub fn address(&self, symbol: &str) -> String {
        self.key.iter().map(|name| format!("module.{name}.")).chain([symbol.to_owned()]).collect()
    }

    /// One setting of a call, as the last override gives it.
    pub fn setting(&self, call: &str, name: &str) -> Option<(&File, &Node)> {
        self.blocks("module")
            .filter(|(_, it)| it.labels() == [call])
            .filter_map(|(file, it)| Some((file, it.child(name)?)))
            .last()
    }
}

pub(crate) fn is_local(source: &str) -> bool {
    matches!(source.split(['/', '\\']).next(), Some("." | ".."))
}

impl Tree {
    pub fn read(source: &dyn Source, request: &Request) -> Result<Self, Error> {
        let mut tree = Self { root: request.absolute.clone(), folders: BTreeMap::new(), packages: BTreeMap::new() };
        let mut reader = Reader { source, request, tree: &mut tree, callers: Vec::new(), errors: Vec::new() };
        let root = reader.read(&request.absolute, &request.folder, Vec::new());
        reader.errors.extend(root.err());
        all_or_errors(reader.errors)?;
        Ok(tree)
    }

    /// The module at the end of these calls.
    pub fn folder_at(&self, calls: &[String]) -> Option<&Folder> {
        calls.iter().try_fold(self.root(), |folder, name| self.folders.get(folder.calls.get(name)?))
    }

    pub fn calls_a_stand_in(&self, caller: &Folder, name: &str) -> bool {
        caller.calls.get(name).and_then(|path| self.folders.get(path)).is_some_and(|called| called.is_stand_in)
    }

    /// Each way from the module under test to a module, by the names of its calls. A folder may be at the end of several.
    pub fn every_call(&self) -> Vec<(Vec<String>, &Folder)> {
        let mut all = Vec::new();
        let mut open = vec![(Vec::new(), self.root())];
        while let Some((names, folder)) = open.pop() {
            for (name, path) in &folder.calls {
                open.extend(
                    self.folders.get(path).map(|called| ([&names[..], std::slice::from_ref(name)].concat(), called)),
                );
            }
            all.push((names, folder));
        }
        all
    }

    pub fn root(&self) -> &Folder {
        &self.folders[&self.root]
    }

    /// Whether users run it themselves. A module that is only called has no place for its state and no provider.
    pub fn is_a_root(&self) -> bool {
        let root = self.root();
        let has_a_backend = root.blocks("terraform").any(|(_, it)| it.child("backend").or(it.child("cloud")).is_some());
        has_a_backend || root.blocks("provider").any(|(_, it)| it.children.iter().any(|it| it.name != "alias"))
    }

    /// The innermost package that has a path in it, with its key.
    pub fn package_of(&self, path: &Path) -> Option<(&PathBuf, &String)> {
        self.packages.iter().rfind(|(package, _)| path.starts_with(package))
    }
}

struct Reader<'a> {
    source: &'a dyn Source,
    request: &'a Request,
    tree: &'a mut Tree,
    callers: Vec<PathBuf>,
    errors: Vec<InputError>,
}

impl Reader<'_> {
    /// `shown` is the name that messages give the folder.
    fn read(&mut self, path: &Path, shown: &Path, key: Vec<String>) -> Result<(), InputError> {
        if self.callers.iter().any(|it| it == path) {
            return Err(InputError::new("the module calls itself"));
        } else if self.tree.folders.contains_key(path) {
            return Ok(());
        }
        let mut folder = Folder { key, ..read_folder(self.source, path, shown, self.request)? };
        self.callers.push(path.to_owned());
        for name in BTreeSet::from_iter(folder.blocks("module").map(|(_, call)| call.labels().join("."))) {
            let Some((file, written)) = folder.setting(&name, "source") else { continue };
            match self.follow(&folder, &name, written, [path, shown]) {
                Ok(called) => _ = folder.calls.insert(name, called),
                Err(error) => self.errors.push(error.at(&file.place(written))),
            }
        }
        self.callers.pop();
        self.tree.folders.insert(path.to_owned(), folder);
        Ok(())
    }

    fn follow(
        &mut self,
        caller: &Folder,
        name: &str,
        written: &Node,
        [path, shown]: [&Path; 2],
    ) -> Result<PathBuf, InputError> {
        let (key, address) =
            ([&caller.key[..], &[name.to_owned()]].concat(), caller.address(&format!("module.{name}")));
        if self.request.mocks.modules().any(|(target, _)| target.block() == address) {
            let path = Path::new(PACKAGES).join(key.join("."));
            self.tree.packages.insert(path.clone(), key.join("."));
            self.tree.folders.insert(path.clone(), Folder { key, is_stand_in: true, ..Folder::default() });
            return Ok(path);
        }
        let request = self.request;
        let given = written.string().and_then(|it| request.source_for(it));
        let (path, shown) = match (written.string().filter(|it| is_local(it)).map(|it| it.replace('\\', "/")), given) {
            (Some(local), _) => (normalize(&path.join(&local)), normalize(&shown.join(&local))),
            (None, Some((package, given))) => {
                self.add_package(package, &key);
                (given.clone(), given)
            }
            (None, None) => {
                let version = caller.setting(name, "version").and_then(|(_, it)| it.string()).map(str::to_owned);
                let call = ModuleCall { key: key.join("."), source: written.string().map(str::to_owned), version };
                let ModuleFolder { folder, package } = self.source.module(&call)?;
                if let Some(package) = package {
                    self.add_package(&package, &key);
                }
                (folder, address.into())
            }
        };
        self.read(&path, &shown, key).map(|()| path)
    }

    fn add_package(&mut self, package: &Path, key: &[String]) {
        // A folder that has the module under test in it is the user's own.
        if !self.tree.root.starts_with(package) {
            self.tree.packages.entry(package.to_owned()).or_insert_with(|| key.join("."));
        }
    }
}

pub(crate) fn read_folder(
    source: &dyn Source,
    path: &Path,
    shown: &Path,
    request: &Request,
) -> Result<Folder, InputError> {
    let paths = match request.only_file.as_deref().filter(|_| path == request.absolute) {
        Some(name) => vec![path.join(name)],
        None => source.files(path, &|file| !is_configuration(file) || file.parent() != Some(path))?,
    };
    let [by_tofu, by_terraform] = [true, false].map(|reads_tofu| in_merging_order(paths.clone(), reads_tofu));
    let paths = match request.engines {
        Engines::Both if by_tofu != by_terraform => {
            let error =
                InputError::new(format!("{} has .tofu files, so it is another module to each engine", shown.display()));
            return Err(error.hint("give one --engine at a time"));
        }
        Engines::Terraform => by_terraform,
        Engines::Tofu | Engines::Both => by_tofu,
    };
    if paths.is_empty() {
        return Err(InputError::new(format!("there is no .tf or .tf.json file in {}", shown.display()))
            .hint("give the folder that has the module's own files"));
    }
    let read = |path: PathBuf| {
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        let document = Document::decode(normalize(&shown.join(&name)).display().to_string(), &source.bytes(&path)?)?;
        Ok((name, File::configuration(document)?))
    };
    Ok(Folder { files: paths.into_iter().map(read).collect::<Result<_, InputError>>()?, ..Folder::default() })
}
