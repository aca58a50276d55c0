//! What a script has to know of a confirming run, beside its finding.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tfconform_core::checks::optional::Experiments;
use tfconform_core::object::{is_zero, leaves, text};
use tfconform_core::observation::{FieldValue, Observations, Request};
use tfconform_core::verdict::Finding;

/// Nothing in it is masked.
#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    /// The live object that the finding is about, as it was last seen.
    pub object: Option<Value>,
    /// The address of each object that the provider created under a name of the configuration's.
    pub made: BTreeSet<String>,
    /// What `neighbours` put on that object, and the values that it changed to bring about an update.
    pub added: Vec<FieldValue>,
    pub drifted: Vec<FieldValue>,
    /// What the plan of the finding's step changes: each attribute's pointer, with its value before and after.
    pub planned: Vec<(String, Value, Value)>,
    /// The provider's writes in that step.
    pub sent: Vec<Request>,
    /// The id by which `import` took the object in.
    pub import_id: Option<String>,
    /// `NAME@VERSION` of the first earlier provider whose state gives another plan under `upgrade`.
    pub upgraded_from: Option<String>,
}

impl Circumstances {
    pub(crate) fn of(finding: &Finding, observed: &Observations, experiments: &Experiments) -> Self {
        let step = observed.steps.get(finding.step.saturating_sub(1));
        let owned = step.zip(finding.resource.as_ref()).and_then(|(step, resource)| step.objects_of(resource).next());
        let name = finding.object.clone().or(owned.map(ToString::to_string));
        let live = || observed.steps.iter().rev().flat_map(|step| &step.live);
        // A generated name is another in each create.
        let object = live().find(|(id, _)| Some(id.to_string()) == name).or(live().find(|(id, _)| Some(*id) == owned));
        let mut found = Self { object: object.map(|(_, object)| object.clone()), ..Self::default() };
        for request in observed.steps.iter().flat_map(|step| &step.requests).filter(|it| it.created()) {
            let (url, name) =
                (request.url.split('?').next().unwrap_or_default(), text(&request.body, "/metadata/name"));
            if request.object.as_ref().is_some_and(|object| object.ends_with(&format!("/{name}"))) {
                found.made.insert(if request.method == "POST" { format!("{url}/{name}") } else { url.to_owned() });
            }
        }
        found.sent = step.map(|step| step.requests.clone()).unwrap_or_default();
        for resource in step.iter().flat_map(|step| &step.plan).flat_map(|plan| &plan.values) {
            let [before, after] = [&resource.change.before, &resource.change.after]
                .map(|it| BTreeMap::from_iter(leaves(it).into_iter().filter(|(_, leaf)| !is_zero(leaf))));
            let at =
                |side: &BTreeMap<String, &Value>, path: &String| side.get(path).copied().cloned().unwrap_or_default();
            let paths =
                BTreeSet::from_iter(before.keys().chain(after.keys()).filter(|it| before.get(*it) != after.get(*it)));
            found.planned.extend(paths.into_iter().map(|path| (path.clone(), at(&before, path), at(&after, path))));
        }
        let index = finding.step.saturating_sub(1);
        if let Some(run) = experiments.neighbours.iter().find(|it| it.step == index).map(|it| &it.run) {
            let on_it =
                run.added.iter().map(|it| &it.field).filter(|it| Some(&it.resource) == finding.resource.as_ref());
            (found.added, found.drifted) = (on_it.cloned().collect(), run.drifted.clone());
        }
        let mut imports = experiments.import.iter().filter(|it| it.step == index);
        found.import_id = imports.find_map(|it| it.run.ids.get(finding.resource.as_ref()?)).cloned();
        let upgrade = experiments.upgrade.iter().find(|it| it.step == index && it.run.earlier_plan.is_some());
        found.upgraded_from = upgrade.map(|it| it.run.from.clone());
        found
    }
}
