//! From the address of a resource instance to the block that declares it.

use std::fmt;
use std::path::{Component, PathBuf};

use super::{Config, Node, Path, Segment};

/// A resource's address without its instance keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The names of the module calls that lead to it, from the root.
    pub modules: Vec<String>,
    pub is_data: bool,
    pub resource_type: String,
    pub name: String,
}

impl Address {
    /// Reads an address such as `module.a["x"].kubernetes_pod.web[0]`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut bare, mut in_key, mut in_quotes) = (String::new(), false, false);
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' if in_quotes => _ = characters.next(),
                '"' => in_quotes = !in_quotes,
                '[' | ']' if !in_quotes => in_key = character == '[',
                _ if !in_key => bare.push(character),
                _ => {}
            }
        }
        let names: Vec<_> = bare.split('.').collect();
        let (mut modules, mut rest) = (Vec::new(), &names[..]);
        while let ["module", name, inside @ ..] = rest {
            modules.push((*name).to_owned());
            rest = inside;
        }
        let (["data", resource_type, name] | [resource_type, name]) = *rest else { return None };
        Some(Self { modules, is_data: rest.len() == 3, resource_type: resource_type.into(), name: name.into() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for call in &self.modules {
            write!(f, "module.{call}.")?;
        }
        write!(f, "{}{}.{}", if self.is_data { "data." } else { "" }, self.resource_type, self.name)
    }
}

impl Config {
    /// The `source` of the `module` block with this name.
    pub fn module_source(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .rev()
            .filter(|node| node.name == "module" && node.labels() == [name])
            .find_map(|it| it.child("source"))?
            .string()
    }

    /// The block of this configuration that has the type and name of `address`.
    pub fn resource(&self, address: &Address) -> Option<&Node> {
        let (kind, labels) =
            (if address.is_data { "data" } else { "resource" }, [&*address.resource_type, &address.name]);
        self.0.iter().find(|node| node.name == kind && node.labels() == labels)
    }

    /// What `ignore_changes` lists in the block with the type and name of `address`. An empty path stands for `all`.
    /// An override, which comes later, replaces the list.
    pub fn ignore_changes(&self, address: &Address) -> Vec<Path> {
        let blocks = self.0.iter().rev().filter(|node| {
            !address.is_data && node.name == "resource" && node.labels() == [&*address.resource_type, &address.name]
        });
        let mut lists = blocks.filter_map(|block| block.child("lifecycle")?.child("ignore_changes"));
        let Some(listed) = lists.find(|list| !list.children.is_empty() || !list.is_collection()) else {
            return Vec::new();
        };
        let path = |entry: &Node| match entry.reference()? {
            "all" | "*" => Some(Path(Vec::new())),
            written => Path::of_traversal(written),
        };
        listed.descendants().into_iter().filter_map(path).collect()
    }
}

impl Path {
    /// Reads an attribute path, in which `spec.0.replicas` is the old spelling of `spec[0].replicas`.
    fn of_traversal(written: &str) -> Option<Self> {
        let Self(segments) = written.parse().ok()?;
        let index = |segment| match segment {
            Segment::Name(name)
                if !written.contains(&format!("\"{name}\""))
                    && let Ok(index) = name.parse() =>
            {
                Segment::Index(index)
            }
            other => other,
        };
        Some(Self(segments.into_iter().map(index).collect()))
    }
}

/// Whether an engine reads this file as a part of the module in its folder.
pub fn is_configuration(path: &std::path::Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with('.') && [".tf", ".tofu", ".tf.json", ".tofu.json"].iter().any(|ending| name.ends_with(ending))
}

/// The configuration files of one folder that an engine reads, with the overrides last.
pub fn in_merging_order(mut files: Vec<PathBuf>, reads_tofu: bool) -> Vec<PathBuf> {
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_tofu = |name: &str| name.trim_end_matches(".json").ends_with(".tofu");
    let as_tf = |name: String| name.rsplit_once(".tofu").map(|(stem, end)| format!("{stem}.tf{end}"));
    let shadowed = Vec::from_iter(files.iter().map(name).filter(|it| is_tofu(it)).filter_map(as_tf));
    files.retain(|path| if reads_tofu { !shadowed.contains(&name(path)) } else { !is_tofu(&name(path)) });
    files.sort_by_key(|path| name(path).starts_with("override.") || name(path).contains("_override."));
    files
}

/// Resolves `.` and `..` in a path by its text alone, as the engines do for a module's source.
pub fn normalize(path: &std::path::Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() || normal.has_root() => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

/// The path that leads from one absolute folder to another path.
pub fn relative(from: &std::path::Path, to: &std::path::Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    from.iter().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)).collect()
}
