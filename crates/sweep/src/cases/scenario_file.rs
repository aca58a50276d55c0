//! Writes the scenario files that a sweep runs and saves.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::{Value, json};
use tfconform_core::invariant::{Checks, Invariant};

use crate::cases::batch::Batch;
use crate::cases::check_group::CheckGroup;
use crate::cases::file_name::file_safe;
use crate::cases::target::Target;
use crate::schema::hints::Files;

/// The first line of a saved finding.
const MARK: &str = "# The next sweep with this --out removes this file, unless you have moved or changed it.";

/// The name of the folder for the files of a finding. `run` looks for no scenario in a folder of this name.
pub const FIXTURES: &str = "fixtures";

/// Without this line a provider that waits for a volume or a load balancer would wait for ever.
const SUPPLIES: &str = "cluster: { claims: ready, load_balancers: ready }\n";

/// One step of a scenario file.
pub(crate) enum Step {
    Apply(String),
    Remove(String),
}

/// A scenario file that is not on disk yet.
#[derive(Clone, Debug)]
pub struct ScenarioFile {
    pub id: String,
    pub text: String,
    /// The optional checks that the text names.
    pub checks: Checks,
    /// The configuration at each step.
    pub modules: Vec<String>,
    /// The objects that must exist first.
    pub setup: Vec<Value>,
    /// The text expects these in the folder `ID/fixtures` beside it.
    pub files: Files,
    /// Whether its type has a pod spec.
    pub has_workloads: bool,
    /// If its steps have been judged before and run only for the optional checks, the attributes that the base has had
    /// checked, as names with dots between them.
    pub checked: Option<BTreeSet<String>>,
}

/// What a scenario file holds besides its steps.
#[derive(Clone)]
pub(crate) struct Header<'a> {
    pub(crate) id: String,
    pub(crate) description: &'a str,
    pub(crate) checks: Checks,
    pub(crate) setup: &'a [Value],
}

impl ScenarioFile {
    pub(crate) fn new(target: &Target, header: Header<'_>, steps: &[Step], modules: Vec<String>) -> Self {
        let Header { id, description, checks, setup } = header;
        // An earlier version of the provider may have a block in the place of a nested attribute.
        let tags = if target.has_nested_attributes() { "sweep, any-syntax" } else { "sweep" };
        let mut text = format!(
            "{MARK}\nname: {}\ndescription: {}\ntags: [{tags}]\n",
            flow(&id.as_str().into()),
            flow(&description.into())
        );
        if !checks.is_empty() {
            _ = writeln!(text, "checks: {}", flow(&json!(checks)));
        }
        if checks.includes(Invariant::Wait) {
            text += SUPPLIES;
        }
        let entries: BTreeSet<_> = target.files.keys().filter_map(|path| path.iter().next()).collect();
        if !entries.is_empty() {
            let entries = entries.iter().map(|name| format!("{id}/{FIXTURES}/{}", name.display()));
            _ = writeln!(text, "files: {}", flow(&entries.collect()));
        }
        if !setup.is_empty() {
            text += "setup:\n";
            setup.iter().for_each(|object| _ = writeln!(text, "  - {}", flow(object)));
        }
        text += "steps:\n";
        for step in steps {
            match step {
                Step::Apply(hcl) => {
                    text += "  - apply: |\n";
                    hcl.lines().for_each(|line| _ = writeln!(text, "      {line}"));
                }
                Step::Remove(path) => _ = writeln!(text, "  - remove: {}", flow(&path.as_str().into())),
            }
        }
        Self {
            id,
            text,
            checks,
            modules,
            setup: setup.to_vec(),
            files: target.files.clone(),
            has_workloads: target.is_packed(),
            checked: None,
        }
    }

    /// Has the cluster supply what a provider waits for, as it does whenever `wait` is checked.
    pub(crate) fn supply_what_is_awaited(&mut self) {
        if !self.checks.includes(Invariant::Wait) {
            self.text += SUPPLIES;
        }
    }

    /// Whether the stand-in for the engine cannot make its checks.
    pub fn needs_engine(&self) -> bool {
        self.checks.iter().any(|check| CheckGroup::of(check).needs_engine() && check != Invariant::DataSource)
    }

    pub(crate) fn rename(&mut self, id: String) {
        self.text = self.text.replace(&format!("\"{}", self.id), &format!("\"{id}"));
        self.id = id;
    }

    pub(crate) fn of_batch(target: &Target, batch: &Batch) -> Self {
        let modules = batch.modules(&target.r#type);
        let steps: Vec<_> = modules.iter().cloned().map(Step::Apply).collect();
        let id = file_safe(&target.label);
        let checks = batch.checks(target);
        let header = Header { id, description: "A batch of cases.", checks, setup: &batch.setup() };
        Self { checked: batch.checked(&target.base()), ..Self::new(target, header, &steps, modules) }
    }
}

/// JSON is YAML, once the characters that YAML reads as line ends or refuses are escaped.
fn flow(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", c as u32)
        }
        c => c.to_string(),
    };
    value.to_string().chars().map(escape).collect()
}
