//! `unknown`: a configuration gives the same objects when its values are unknown at plan, on create and on update.

use std::collections::{BTreeMap, BTreeSet};

use super::control::{self, Controlled};
use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext, with_requests};
use crate::checks::{errors, history};
use crate::fields::manifests;
use crate::hcl::Config;
use crate::hcl::instance::is_instance_of;
use crate::hcl::settings::{Setting, Unknown};
use crate::invariant::Invariant;
use crate::object::compare::Mismatch;
use crate::object::diff::{differences, keys, overlaps};
use crate::observation::{Applied, Owners, Phase, PlanKind, Request};
use crate::plan::attribute::ResourceValues;
use crate::verdict::excuse::Rule;
use crate::verdict::{Finding, Location, Situation};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About = About {
    symptom: "goes wrong if the value is unknown at plan",
    sides: ["live", "with known values"],
    needs: Needs::Engine,
    looks_at_updates: true,
};

/// A create or an update whose values were unknown at plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub phase: Phase,
    pub how: Unknown,
    /// The attributes that were unknown, by the address of their block.
    pub attributes: BTreeMap<String, Vec<String>>,
    pub applied: Applied,
    pub requests: Vec<Request>,
    pub owners: Owners,
    #[serde(flatten)]
    pub end: Controlled,
}

/// The settings to make unknown in a create. `values` are those of the configuration's resources.
pub fn on_create(config: &Config, values: &[ResourceValues]) -> Vec<Setting> {
    // A module decides by its other inputs what to make, and the engine has to know that.
    let is_wanted = |it: &Setting| if is_of_a_call(it) { it.is_text } else { may_be_unknown(it, values) };
    config.settings().into_iter().filter(is_wanted).collect()
}

/// The same where the configuration has inputs as attributes: the settings that use one which is a text.
pub fn of_inputs(config: &Config, values: &[ResourceValues]) -> Vec<Setting> {
    let texts = config.nodes().iter().filter(|node| node.string().is_some());
    let texts: BTreeSet<_> = texts.map(|node| format!("var.{}", node.name)).collect();
    let uses_one = |setting: &Setting| !setting.references.is_disjoint(&texts);
    config
        .settings()
        .into_iter()
        .filter(|it| uses_one(it) && (is_of_a_call(it) || may_be_unknown(it, values)))
        .collect()
}

fn is_of_a_call(setting: &Setting) -> bool {
    setting.block.starts_with("module.")
}

fn may_be_unknown(setting: &Setting, values: &[ResourceValues]) -> bool {
    let Some(resource) = of_block(values, setting).next() else { return false };
    match (&manifests(&resource.config)[..], &setting.names[..]) {
        ([], _) => true,
        ([(name, _), ..], [top, ..]) if name != top => false,
        // No provider can plan a manifest without knowing its kind.
        (_, [top, rest @ ..]) if resource.config[top].is_object() => {
            rest.len() > 1 || rest.iter().any(|key| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata"))
        }
        _ => true,
    }
}

/// The settings that an update changes. With the others unknown too, a provider would rightly replace the object.
///
/// A new name counts only for the resources that the known values have `replaced`.
pub fn on_update(config: &Config, [before, after]: [&[ResourceValues]; 2], replaced: &[String]) -> Vec<Setting> {
    let has_changed = |setting: &Setting| {
        let earlier = |now: &ResourceValues| before.iter().find(|it| it.address == now.address);
        let changes = of_block(after, setting).filter_map(|now| Some(differences(&earlier(now)?.config, &now.config)));
        changes.flatten().any(|change| {
            let names = keys(&change.path).into_iter().filter(|key| key.parse::<usize>().is_err());
            names.zip(&setting.names).all(|(one, other)| one == *other)
        })
    };
    let is_identity = |it: &Setting| match &it.names[..] {
        [_, key] if matches!(key.as_str(), "apiVersion" | "kind") => true,
        _ if replaced.iter().any(|address| is_instance_of(address, &it.block)) => false,
        [.., parent, key] => {
            it.names.len() <= 3 && parent == "metadata" && matches!(key.as_str(), "name" | "namespace")
        }
        _ => false,
    };
    let settings = on_create(config, after).into_iter();
    settings.filter(|it| !is_of_a_call(it) && has_changed(it) && !is_identity(it)).collect()
}

/// The ways to try. A value has no type only where the schema gives it none, as in a manifest.
pub fn ways(settings: &[Setting], values: &[ResourceValues]) -> Vec<Unknown> {
    let is_dynamic = |it: &ResourceValues| manifests(&it.config).iter().any(|(name, _)| it.config[name].is_object());
    let has_untyped = settings.iter().flat_map(|setting| of_block(values, setting)).any(is_dynamic);
    [Unknown::Typed].into_iter().chain(has_untyped.then_some(Unknown::Untyped)).collect()
}

/// What to try after an apply in which some resources `failed`: the settings of the others, and each half of their own.
pub fn apart(settings: &[Setting], failed: &[String]) -> Vec<Vec<Setting>> {
    let is_suspect = |it: &Setting| failed.iter().any(|address| is_instance_of(address, &it.block));
    let (mut suspects, mut others): (Vec<_>, Vec<_>) = settings.iter().cloned().partition(is_suspect);
    if suspects.is_empty() {
        suspects.append(&mut others);
    }
    let mut parts = vec![others];
    if suspects.len() > 1 {
        let second_half = suspects.split_off(suspects.len() / 2);
        parts.extend([suspects, second_half]);
    }
    parts.retain(|part| !part.is_empty());
    parts
}

fn of_block<'a>(values: &'a [ResourceValues], setting: &'a Setting) -> impl Iterator<Item = &'a ResourceValues> {
    values.iter().filter(|it| !it.is_utility() && is_instance_of(&it.address, &setting.block))
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    let mut found: Vec<Finding> = Vec::new();
    for run in seen.runs() {
        let call = run.applied.last();
        if run.end.controls.iter().any(Option::is_none) {
            report.could_not(Invariant::Unknown, None, format!("the {} fails with known values too", run.phase));
            continue;
        }
        let mut own = match call.succeeded() {
            true => differences_of(context, run, report),
            false => errors::of_provider(context, Invariant::Unknown, &situation(run, "fails: "), call),
        };
        let names: Vec<_> = run.attributes.values().flatten().collect();
        if let ([only], None, Unknown::Typed) = (&names[..], &run.applied.apply, run.how) {
            for finding in &mut own {
                finding.path = Some(Location::Attribute((*only).clone()));
            }
        }
        match call.failure_line().filter(|_| own.is_empty()) {
            Some(error) => {
                report.could_not(Invariant::Unknown, None, format!("the engine needs to know them: {error}"))
            }
            None => report.count(Invariant::Unknown, run.attributes.len(), run.attributes.values().map(Vec::len).sum()),
        }
        // What fails with a type fails without one for the same reason.
        own.retain(|it| run.how == Unknown::Typed || found.iter().all(|other| other.resource != it.resource));
        found.extend(own.into_iter().map(|finding| with_story(run, finding)));
    }
    report.findings.extend(found);
}

/// `rest` follows the name of the phase in a message.
fn situation(run: &Run, rest: &str) -> Situation {
    let (name, what) = match run.how {
        Unknown::Typed => ("unknown", "values"),
        Unknown::Untyped => ("untyped", "values and types"),
    };
    Situation::new(format!("{name}-{}", run.phase), format!("with {what} unknown at plan, the {} {rest}", run.phase))
}

fn differences_of(context: &StepContext<'_>, run: &Run, report: &mut Report) -> Vec<Finding> {
    let mut found =
        control::differences(context, Invariant::Unknown, &situation(run, ""), &run.end, &run.owners, report);
    let fresh =
        context.observed.twins.last().map(|twin| history::scope(context.all).compare(&run.end.objects, &twin.objects));
    let is_as_replaced = |finding: &mut Finding| {
        let differs = |it: &Mismatch| overlaps(&it.difference.path, finding.path.as_deref().unwrap_or_default());
        finding.resource.as_ref().is_some_and(|it| run.applied.plan.kind_of(it) == PlanKind::Replace)
            && fresh.as_ref().is_some_and(|it| !it.mismatches.iter().any(differs))
    };
    for finding in found.extract_if(.., is_as_replaced) {
        report.excuse(finding, Rule::Planned, "The unknown value forced a replacement, which is as a fresh create.");
    }
    found
}

fn with_story(run: &Run, finding: Finding) -> Finding {
    let is_its = |block: &String| finding.resource.as_ref().is_none_or(|resource| is_instance_of(resource, block));
    let names = run.attributes.iter().filter(|(block, _)| is_its(block)).flat_map(|(_, names)| names);
    let story = format!("Unknown at plan: {}.", Vec::from_iter(BTreeSet::from_iter(names.cloned())).join(", "));
    let detail = finding.detail.iter().fold(story, |story, detail| format!("{detail}\n{story}"));
    with_requests(Finding { detail: Some(detail), ..finding }, &run.requests)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::scenario::Scenario;

    #[rstest]
    #[case::one_of_two_resources(&["a_b.one"], &["z", "x", "y"])]
    #[case::a_single_setting(&["a_b.two"], &["x y"])]
    #[case::an_error_without_an_address(&[], &["x", "y z"])]
    fn the_settings_of_a_failed_apply_are_tried_apart(#[case] failed: &[&str], #[case] expected: &[&str]) {
        let hcl = "resource \"a_b\" \"one\" {\n x = 1\n y = 2\n}\nresource \"a_b\" \"two\" { z = 3 }";
        let scenario = Scenario::parse("s.yaml".as_ref(), &serde_json::json!({"steps": [{"apply": hcl}]}).to_string());
        let failed: Vec<_> = failed.iter().map(ToString::to_string).collect();
        let parts = apart(&scenario.unwrap().steps[0].config.settings(), &failed);
        let names = |part: &Vec<Setting>| part.iter().map(|it| it.names.concat()).collect::<Vec<_>>().join(" ");
        assert_eq!(parts.iter().map(names).collect::<Vec<_>>(), expected);
    }
}
