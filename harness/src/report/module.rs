//! The lists at the end of a run that answer a module's questions: what was exercised, and what an upgrade does.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::hcl::instance::is_instance_of;
use tfconform_core::modules::fate::Exercised;
use tfconform_core::observation::PlanKind;
use tfconform_core::verdict::excuse::Rule;
use tfconform_core::verdict::{Results, ScenarioResult, UpgradePlan, Warning};
use tfconform_module::TAG;

use super::text::one_line;

/// A title, and items that each have a name and a detail.
type List = (String, Vec<(String, String)>);

pub(super) fn lists(results: &Results) -> Vec<List> {
    let all = &results.results;
    // The warnings of a suite are those that its scenarios provoke, so only a module or an upgrade lists them.
    let warned = all.iter().filter(|it| it.tags.iter().any(|tag| tag == TAG) || !it.upgrades.is_empty());
    let mut lists = exercised(all);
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

/// What the scenarios of each module tried and left, and the mock's values and the stand-ins that they rest on.
fn exercised(all: &[ScenarioResult]) -> Vec<List> {
    let mut lines = Vec::new();
    for module in BTreeSet::from_iter(all.iter().filter(|it| it.exercised.is_some()).map(|it| &it.file)) {
        let own = Vec::from_iter(all.iter().filter(|it| it.file == *module).filter_map(|it| it.exercised.as_ref()));
        let union = |part: fn(&Exercised) -> &BTreeSet<String>| BTreeSet::from_iter(own.iter().copied().flat_map(part));
        let parts = [
            ("optional inputs", union(|it| &it.all_inputs), union(|it| &it.inputs)),
            ("resources", union(|it| &it.all_resources), union(|it| &it.resources)),
        ];
        for (noun, declared, tried) in parts.iter().filter(|(_, declared, _)| !declared.is_empty()) {
            let left = Vec::from_iter(declared.difference(tried).map(|it| it.as_str()));
            let not = if left.is_empty() { String::new() } else { format!("; not {}", left.join(", ")) };
            lines.push([
                format!("Exercised in {module}"),
                (*noun).to_owned(),
                format!("{} of {}{not}", declared.len() - left.len(), declared.len()),
            ]);
        }
        let title = "Values that the mock generated, and that reached the cluster (see --mocks)";
        lines.extend(
            own.iter()
                .flat_map(|it| &it.made_up)
                .map(|it| [title.to_owned(), format!("{}.{}", it.block, it.attribute), it.value.clone()]),
        );
        for stand_in in own.iter().flat_map(|it| &it.stand_ins) {
            let title = "Stand-ins, so the real ones were not tried";
            lines.push([title.to_owned(), stand_in.to_string(), format!("it {}", stand_in.of.behaviour())]);
        }
    }
    gathered(lines.into_iter())
}

fn unavoidable(all: &[ScenarioResult]) -> Vec<List> {
    gathered(all.iter().flat_map(|result| {
        result.excused.iter().filter(|excuse| excuse.rule == Rule::Unavoidable).map(|excuse| {
            let (check, reason) = excuse.reason.split_once(": ").unwrap_or_default();
            [format!("Known defects of {} that are ignored", result.provider), check.to_owned(), reason.to_owned()]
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
