//! Reads the file of `--mocks`, which has the blocks of the engines' test files.

use std::path::{Path, PathBuf};

use tfconform_core::error::{InputError, Place};
use tfconform_core::hcl::{File, Node, normalize, quote};
use tfconform_core::input::source::Source;
use tfconform_core::modules::target::Target;

use crate::constants::{Constants, node_of};
use crate::examples::test_variables;
use crate::mock_file::{Entry, MockFile, Subject};
use crate::tree::Folder;
use crate::variables::Values;

/// The names of the files in the folder that a `mock_provider` has for its `source`.
const ENDINGS: [&str; 4] = [".tfmock.hcl", ".tfmock.json", ".tofumock.hcl", ".tofumock.json"];

impl MockFile {
    /// `module` is the folder in which the engine would run the test.
    pub fn read(source: &dyn Source, path: &Path, module: &Path) -> Result<Self, InputError> {
        let file = File::configuration(source.document(path)?)?;
        let shared = test_variables(file.config.nodes(), &Values::new());
        let mut all = Self::default();
        for provider in file.config.blocks("mock_provider") {
            let mut own = Self::default();
            for path in files_of(source, &file, provider, [module, path.parent().unwrap_or(path)])? {
                let other = File::configuration(source.document(&path)?)?;
                own.add(&other, other.config.nodes(), &shared)?;
            }
            own.add(&file, &provider.children, &shared)?;
            all.join(own)?;
        }
        all.add(&file, file.config.nodes(), &shared)?;

        // Only one set of values can be in force, so of the runs that override something, the first counts.
        let mut of_runs = Vec::new();
        for run in file.config.blocks("run").filter(|run| crate::examples::is_meant_to_work(run)) {
            let variables = test_variables(&run.children, &shared);
            for block in run.children.iter().filter(|it| it.name.starts_with("override_") && it.is_block()) {
                let subject = subject_of(&file, block)?;
                if !of_runs.contains(&subject) {
                    of_runs.push(subject);
                    all.add(&file, std::slice::from_ref(block), &variables)?;
                }
            }
        }
        Ok(all)
    }

    /// Adds the entries of one more `mock_provider`. One mock answers for all the aliases of a provider.
    fn join(&mut self, other: Self) -> Result<(), InputError> {
        for entry in other.entries {
            match self.entries.iter().find(|it| it.subject == entry.subject) {
                None => self.entries.push(entry),
                Some(first) if first.values == entry.values => {}
                Some(first) => {
                    let error =
                        InputError::new(format!("another `mock_provider` gives this other values, at {}", first.place));
                    let hint = "all aliases share one mock, so give each block its values by override_resource or override_data";
                    return Err(error.hint(hint).at(&entry.place));
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, file: &File, nodes: &[Node], variables: &Values) -> Result<(), InputError> {
        let folder = Folder { files: vec![(PathBuf::new(), file.clone())], ..Folder::default() };
        let constants = Constants::of(&folder, variables).in_the_working_folder();
        let is_about_a_test =
            |it: &Node| matches!(&*it.name, "mock_provider" | "run" | "variable" | "variables" | "provider" | "test");
        for block in nodes.iter().filter(|it| it.is_block() && !is_about_a_test(it)) {
            let subject = subject_of(file, block)?;
            let values = match block.child(subject.setting()) {
                Some(written) => {
                    standing_alone(written, &constants).map_err(|it| it.at(&without_text(file, written)))?
                }
                None => "{}".to_owned(),
            };
            self.entries.retain(|entry| entry.subject != subject);
            self.entries.push(Entry { subject, values, place: without_text(file, block) });
        }
        Ok(())
    }

    /// The targets of its `override_module` blocks, each with its entry.
    pub(crate) fn modules(&self) -> impl Iterator<Item = (&Target, &Entry)> {
        self.entries.iter().filter_map(|entry| match &entry.subject {
            Subject::Module(target) => Some((target, entry)),
            Subject::Type(_) | Subject::Block(_) => None,
        })
    }

    /// One file that says the same, and needs no other.
    pub fn text(&self) -> String {
        self.entries.iter().map(|entry| entry.subject.block(&entry.values)).collect()
    }
}

impl Subject {
    fn setting(&self) -> &'static str {
        match self {
            Self::Type(_) => "defaults",
            Self::Block(_) => "values",
            Self::Module(_) => "outputs",
        }
    }

    /// The block that gives it these values.
    pub fn block(&self, values: &str) -> String {
        let head = match self {
            Self::Type(name) => match name.strip_prefix("data.") {
                Some(name) => format!("mock_data {} {{", quote(name)),
                None => format!("mock_resource {} {{", quote(name)),
            },
            Self::Block(target) if target.is_of_a_data_source() => format!("override_data {{\n  target = {target}"),
            Self::Block(target) => format!("override_resource {{\n  target = {target}"),
            Self::Module(target) => format!("override_module {{\n  target = {target}"),
        };
        format!("{head}\n  {} = {values}\n}}\n", self.setting())
    }
}

/// The line may have a secret.
fn without_text(file: &File, node: &Node) -> Place {
    Place { text: String::new(), ..file.place(node) }
}

fn subject_of(file: &File, block: &Node) -> Result<Subject, InputError> {
    let wrong = |what: &str| InputError::new(format!("`{}` needs {what}", block.name)).at(&without_text(file, block));
    let target = block.child("target").and_then(Node::reference).and_then(Target::parse);
    let target = target.ok_or_else(|| wrong("an address as its `target`"));
    match (block.name.as_str(), block.labels()) {
        ("mock_resource", [name]) => Ok(Subject::Type(name.clone())),
        ("mock_data", [name]) => Ok(Subject::Type(format!("data.{name}"))),
        ("override_resource" | "override_data", _) => target.map(Subject::Block),
        ("override_module", _) => target.map(Subject::Module),
        _ => Err(wrong("to be mock_resource or mock_data with a type, or an override_ block")),
    }
}

fn standing_alone(written: &Node, constants: &Constants) -> Result<String, InputError> {
    let Some(values) = constants.expression(&written.expression()) else {
        let error = InputError::new(format!("`{}` refers to something that has no value here", written.name));
        return Err(error.hint("give each variable a default, or a value in a `variables` block"));
    };
    match node_of(&values).and_then(|node| node.literal()) {
        Some(plain) if !plain.is_object() => Err(InputError::new(format!("`{}` has to be an object", written.name))),
        _ => Ok(values),
    }
}

/// The files in a `mock_provider`'s `source`, which starts at one of these folders.
fn files_of(source: &dyn Source, file: &File, provider: &Node, starts: [&Path; 2]) -> Result<Vec<PathBuf>, InputError> {
    let Some(written) = provider.child("source") else { return Ok(Vec::new()) };
    for start in starts {
        let mut paths = source.entries(&normalize(&start.join(written.string().unwrap_or_default())));
        paths.retain(|path| ENDINGS.iter().any(|ending| path.to_string_lossy().ends_with(ending)));
        paths.sort();
        if !paths.is_empty() {
            return Ok(paths);
        }
    }
    Err(InputError::new("`source` has to be a folder with .tfmock.hcl files").at(&file.place(written)))
}
