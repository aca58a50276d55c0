//! Reduces a candidate to the shortest scenarios that might show it alone, and gives it an id.

use serde_json::Value;
use tfconform_core::hcl::Config;
use tfconform_core::invariant::Checks;

use crate::cases::build::State;
use crate::cases::case::CaseKind;
use crate::cases::config::{Body, Item, is_plain};
use crate::cases::file_name::file_safe;
use crate::cases::scenario_file::{Header, ScenarioFile, Step};
use crate::cases::target::Target;
use crate::search::candidate::Candidate;
use crate::symptom::Symptom;

/// The name of the resource, and of the object, in a saved finding.
pub(crate) const SUBJECT: &str = "subject";
const SEQUENCE: &str = "sequence-";

/// A scenario that might show a candidate alone.
#[derive(Clone, Debug)]
pub(crate) struct Reproduction {
    pub(crate) file: ScenarioFile,
    /// What the step that shows the finding does, in words.
    pub(crate) change: String,
    /// The value of the field at fault in its last configuration.
    pub(crate) configured: Option<Value>,
}

/// The id of the finding that a candidate gives for the field at fault. It is the same for every version of a provider.
pub(crate) fn id(target: &Target, field: &[String], candidate: &Candidate) -> String {
    let kind = match &candidate.built.case.kind {
        CaseKind::Order if candidate.symptom == Symptom::Inherited => String::new(),
        kind => word_for(target, kind),
    };
    format!("{}.{kind}{}", file_safe(&target.field_name(field)), candidate.symptom)
}

/// What an id has before its symptom, to say which kind of case showed it.
pub(crate) fn word_for(target: &Target, kind: &CaseKind) -> String {
    let word = match kind {
        CaseKind::Beside(index) => &format!("beside-{}-", file_safe(&target.beside[*index].other)),
        CaseKind::Situation(index) => &format!("{}-", file_safe(&target.situations[*index].name).replace('.', "_")),
        CaseKind::Sequence(_) | CaseKind::Transition => SEQUENCE,
        CaseKind::Edge(State::Particular(_)) => "value-",
        CaseKind::Edge(State::Equal) => "equal-",
        CaseKind::Edge(State::Uneven) => "uneven-",
        CaseKind::Edge(State::Empty) => "empty-",
        CaseKind::Edge(State::Literal(Value::Null)) => "null-",
        CaseKind::Edge(_) => "zero-",
        CaseKind::Order => "order-",
        _ => "",
    };
    word.to_owned()
}

pub(crate) fn is_of_sequence(id: &str) -> bool {
    id.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(SEQUENCE))
}

/// Scenarios that end with the candidate's step, shortest first. `field` is the one at fault.
pub(crate) fn reproductions(target: &Target, field: &[String], candidate: &Candidate) -> Vec<Reproduction> {
    let built = candidate.built.case.build(target, 1);
    // The findings of an optional check on one case share an id, so its scenario keeps every step.
    let checks: Checks = candidate.symptom.optional_check().into_iter().collect();
    let shown_at = candidate.finding.step.saturating_sub(1).min(built.bodies.len() - 1);
    let last = if checks.is_empty() { shown_at } else { built.bodies.len() - 1 };
    let description = format!("Found by a sweep. {}: {}.", target.field_name(field), candidate.symptom.describe());
    let shortest = if candidate.symptom.needs_history() { last.saturating_sub(1) } else { last };
    let path = &built.case.path;
    let changed = if built.case.kind == CaseKind::Order { &path[..path.len() - 1] } else { path };
    let mut all: Vec<Reproduction> = Vec::new();
    for first in if checks.is_empty() { [shortest, last.saturating_sub(1), 0] } else { [0; 3] } {
        let mut bodies: Vec<&Body> = built.bodies[first..=last].iter().collect();
        bodies.dedup();
        let modules: Vec<String> = bodies.iter().map(|body| body.resource(&target.r#type, SUBJECT)).collect();
        let step = |(index, module): (usize, &String)| {
            let removed = index.checked_sub(1).and_then(|it| removal(target, changed, &modules[it], module));
            removed.map_or_else(|| Step::Apply(module.clone()), Step::Remove)
        };
        let steps: Vec<_> = modules.iter().enumerate().map(step).collect();
        if all.iter().all(|earlier| earlier.file.modules != modules) {
            let id = id(target, field, candidate);
            let header = Header { id, description: &description, checks: checks.clone(), setup: &built.setup };
            all.push(Reproduction {
                file: ScenarioFile::new(target, header, &steps, modules),
                change: match &built.case.kind {
                    CaseKind::Waiting => "apply while nothing gets ready".to_owned(),
                    CaseKind::Beside(index) => format!("edit an object after {}", target.beside[*index].other),
                    CaseKind::Situation(index) => target.situations[*index].describe(),
                    CaseKind::Sequence(it) => {
                        format!("edit {}", Vec::from_iter(it.fields.iter().map(|it| it.join("."))).join(" and "))
                    }
                    _ => describe_change(changed, Vec::from_iter(&built.bodies[first..=shown_at])),
                },
                configured: built.bodies[last].get(field).map(Item::to_json),
            });
        }
    }
    all
}

/// What the last of `bodies` does to the field at `path`.
pub(crate) fn describe_change(path: &[String], mut bodies: Vec<&Body>) -> String {
    bodies.dedup();
    let Some(name) = path.last() else { return "create with only what is required".to_owned() };
    let value = |body: &Body| body.get(path).map(|item| item.to_json().to_string().replace("{name}", SUBJECT));
    let after = bodies.last().and_then(|body| value(body));
    match (bodies.iter().rev().nth(1).map(|body| value(body)), after) {
        (None, Some(after)) => format!("create with {name} = {after}"),
        (None | Some(None), None) => format!("create without {name}"),
        (Some(None), Some(after)) => format!("add {name} = {after}"),
        (Some(Some(before)), None) => format!("remove {name} = {before}"),
        (Some(Some(before)), Some(after)) => format!("change {name} from {before} to {after}"),
    }
}

/// The path of a `remove` step that turns `before` into `after`, if there is one.
fn removal(target: &Target, path: &[String], before: &str, after: &str) -> Option<String> {
    let segment =
        |name: &String| if is_plain(name) { format!(".{name}") } else { format!("[{}]", Value::from(name.as_str())) };
    let whole = format!("{}.{SUBJECT}{}", target.r#type, path.iter().map(segment).collect::<String>());
    let (before, after) = (Config::parse(before).ok()?, Config::parse(after).ok()?);
    [whole.clone(), format!("{whole}[0]")].into_iter().find(|path| {
        let mut config = before.clone();
        path.parse().is_ok_and(|path| config.remove(&[path]).is_ok()) && config == after
    })
}
