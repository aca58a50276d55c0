//! The defects to plant, from the marked values in `resources/`.
//!
//! `name = 1 # then 2` gives a value and the one that an update changes it to. With `# then 2, or none`, it can also be
//! left out. A resource has one thing on each line, and no block twice in one place.

use serde_json::{Value, json};

pub static RESOURCES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/tests/planted/resources");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    CreateSendsAnother,
    CreateLeavesOut,
    UpdateKeeps,
    RemovalKeeps,
    ReadMisses,
    DeleteDoesNothing,
}

#[derive(Clone, Debug)]
pub struct Defect {
    pub kind: Kind,
    /// The keys and the indexes that lead to the value in the provider's state. A delete has none.
    pub path: Vec<Value>,
    pub other: Value,
    /// The configuration of each step, with `NAME` for the object's name, by which the provider knows its defect.
    steps: Vec<String>,
    resource: &'static str,
}

impl Defect {
    pub fn id(&self) -> String {
        let names: Vec<_> = self.path.iter().filter_map(Value::as_str).collect();
        format!("{}.{}.{:?}", self.resource, names.join("."), self.kind)
    }

    /// The invariant that has to show it.
    pub fn invariant(&self) -> &'static str {
        match self.kind {
            Kind::CreateSendsAnother | Kind::CreateLeavesOut => "faithful",
            Kind::UpdateKeeps => "update",
            Kind::RemovalKeeps => "removal",
            Kind::ReadMisses => "drift",
            Kind::DeleteDoesNothing => "destroy",
        }
    }

    pub fn scenario(&self, name: &str) -> Value {
        let steps = self.steps.iter().map(|hcl| json!({"apply": hcl.replace("NAME", name)}));
        let checks = Vec::from_iter(Some(self.invariant()).filter(|it| matches!(*it, "faithful" | "drift")));
        json!({"checks": checks, "steps": Value::from_iter(steps)})
    }
}

pub fn all() -> Vec<Defect> {
    let files =
        RESOURCES.files().map(|it| (it.path().file_stem().unwrap().to_str().unwrap(), it.contents_utf8().unwrap()));
    let mut files: Vec<_> = files.collect();
    files.sort_unstable();
    files.into_iter().flat_map(|(name, text)| of_resource(name, text)).collect()
}

fn of_resource(resource: &'static str, text: &str) -> Vec<Defect> {
    let (steps, kind) = (vec![text.to_owned()], Kind::DeleteDoesNothing);
    let whole = Defect { kind, path: Vec::new(), other: Value::Null, steps, resource };
    let (mut all, mut open) = (vec![whole.clone()], Vec::<Vec<Value>>::new());
    for (at, line) in text.lines().enumerate().skip(1) {
        let name = line.split_whitespace().next().unwrap_or_default();
        match line.trim() {
            "}" => _ = open.pop(),
            map if map.ends_with("= {") => open.push(vec![name.into()]),
            block if block.ends_with('{') => open.push(vec![name.into(), 0.into()]),
            _ => {}
        }
        let Some((_, mark)) = line.split_once("# then ") else { continue };
        let other = mark.trim_end_matches(", or none");
        let with_line = |new: String| {
            text.lines().enumerate().map(|(n, it)| if n == at { &new } else { it }).collect::<Vec<_>>().join("\n")
        };
        let mut kinds = vec![
            (Kind::CreateSendsAnother, None),
            (Kind::UpdateKeeps, Some(with_line(format!("{name} = {other}")))),
            (Kind::ReadMisses, None),
        ];
        if other != mark {
            kinds.extend([(Kind::CreateLeavesOut, None), (Kind::RemovalKeeps, Some(with_line(String::new())))]);
        }
        all.extend(kinds.into_iter().map(|(kind, second)| Defect {
            kind,
            path: [open.concat(), vec![name.into()]].concat(),
            other: serde_json::from_str(other).unwrap(),
            steps: whole.steps.iter().cloned().chain(second).collect(),
            resource,
        }));
    }
    all
}
