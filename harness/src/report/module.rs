//! The lists at the end of a run that answer a module's questions: which inputs stick, and what an upgrade does.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::address::is_instance_of;
use tfconform_core::excuse::Rule;
use tfconform_core::module::TAG;
use tfconform_core::observation::PlanKind;
use tfconform_core::verdict::{Results, ScenarioResult, UpgradePlan, Warning};

use super::text::one_line;

/// A title, and items that each have a name and a detail.
type List = (String, Vec<(String, String)>);

pub(super) fn lists(results: &Results) -> Vec<List> {
    let all = &results.results;
    // The warnings of a suite are those that its scenarios provoke, so only a module or an upgrade lists them.
    let warned = all.iter().filter(|it| it.tags.iter().any(|tag| tag == TAG) || !it.upgrades.is_empty());
    let mut lists = inputs(all);
    lists.extend(upgrades(all));
    lists.extend(unavoidable(all));
    lists.extend(warnings(warned));
    lists
}

/// Gathers items under their titles, each once.
fn gathered(items: impl Iterator<Item = [String; 3]>) -> Vec<List> {
    let mut lists = BTreeMap::<_, BTreeSet<_>>::new();
    for [title, name, detail] in items {
        lists.entry(one_line(&title)).or_default().insert((one_line(&name), one_line(&detail)));
    }
    lists.into_iter().map(|(title, items)| (title, Vec::from_iter(items))).collect()
}

fn inputs(all: &[ScenarioResult]) -> Vec<List> {
    gathered(all.iter().flat_map(|result| {
        result.findings.iter().filter(|finding| !finding.inputs.is_empty()).map(|finding| {
            let place = finding.place.as_ref().map(ToString::to_string).unwrap_or_default();
            let known = if finding.known.is_some() { " (known)" } else { "" };
            [format!("Inputs with findings on {}", result.provider), place, format!("{}{known}", finding.message)]
        })
    }))
}

fn unavoidable(all: &[ScenarioResult]) -> Vec<List> {
    gathered(all.iter().flat_map(|result| {
        result.excused.iter().filter(|excuse| excuse.rule == Rule::Unavoidable).map(|excuse| {
            let (check, reason) = excuse.reason.split_once(": ").unwrap_or_default();
            [format!("Known faults of {} that are excused", result.provider), check.to_owned(), reason.to_owned()]
        })
    }))
}

fn upgrades(all: &[ScenarioResult]) -> Vec<List> {
    let with_upgrades = all.iter().filter(|result| !result.upgrades.is_empty());
    let names_scenario = with_upgrades.map(|result| &result.scenario).collect::<BTreeSet<_>>().len() > 1;
    gathered(all.iter().flat_map(|result| {
        result.upgrades.iter().map(move |UpgradePlan { from, resource, action, why }| {
            let name = from.split('@').next();
            let to = result.provider.split('+').find(|it| it.split('@').next() == name).unwrap_or(&result.provider);
            let fate = match action {
                PlanKind::None => "left as it is",
                PlanKind::Update => "updated in place",
                PlanKind::Create => "created again",
                PlanKind::Delete => "DELETED",
                PlanKind::Replace => "REPLACED",
            };
            let why = if why.is_empty() { String::new() } else { format!(", because of {}", why.join(", ")) };
            let scenario = if names_scenario { format!(" in {}", result.scenario) } else { String::new() };
            [format!("Upgrade from {from} to {to}"), format!("{resource}{scenario}"), format!("{fate}{why}")]
        })
    }))
}

fn warnings<'a>(results: impl Iterator<Item = &'a ScenarioResult>) -> Vec<List> {
    let mut resources = BTreeMap::<_, BTreeSet<_>>::new();
    for result in results {
        for Warning { resource, summary, detail } in &result.warnings {
            resources.entry((&result.provider, summary, detail)).or_default().extend(resource.as_deref());
        }
    }
    gathered(resources.into_iter().map(|((provider, summary, detail), all)| {
        // The engine warns of a resource, and again of each of its instances.
        let is_instance = |one: &str| all.iter().any(|other| one != *other && is_instance_of(one, other));
        let resources: Vec<_> = all.iter().copied().filter(|one| !is_instance(one)).collect();
        let of = if resources.is_empty() { String::new() } else { format!(" ({})", resources.join(", ")) };
        [format!("Warnings on {provider}"), format!("{summary}{of}"), detail.clone()]
    }))
}
