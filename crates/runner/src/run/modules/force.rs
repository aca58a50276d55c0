//! Forces the orders that a module's dependencies allow and its needs do not, by applies with `-target`.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::modules::order::{Arrangement, Breach, Graph, Need, Needed, without_repeats};
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Applied, Call};
use tfconform_core::verdict::excuse::Unchecked;

use super::bench::Bench;
use crate::cluster::Serving;
use crate::engine::Mode;

/// What a module that has become whole says about its order.
pub(super) struct Suspects {
    pub graph: Graph,
    pub needs: BTreeSet<Need>,
    /// A failed plan has shown these already.
    pub at_plan: Vec<Breach>,
    /// What a resource waits for by itself. An apply of only a part of the module has to bring that too.
    pub eventual: BTreeSet<Need>,
}

/// One apply forces the order of all the needs that have the same of these.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Experiment<'a> {
    /// The resources, without this one.
    Without(&'a str),
    /// The release, and then the resource that makes its namespace too.
    Reversed(&'a Need),
    /// The webhook's registration, and then the resources while its Service does not answer.
    Unanswered { service: &'a ObjectId, registrar: &'a str, is_its_own: bool },
}

impl<'a> Experiment<'a> {
    fn of(need: &'a Need) -> Self {
        match &need.needed {
            Needed::NamespaceMadeTwice => Self::Reversed(need),
            Needed::Webhook { registrar, .. } => {
                Self::Unanswered { service: &need.object, registrar, is_its_own: *registrar == need.resource }
            }
            Needed::Namespace | Needed::Kind(_) | Needed::Object => Self::Without(&need.first),
        }
    }
}

/// Completes the arrangement with what the suspects turn out to be.
pub(super) async fn try_all(
    bench: &mut Bench<'_, '_>,
    suspects: Suspects,
    mut arrangement: Arrangement,
) -> Result<Arrangement, Fault> {
    let Suspects { graph, needs, at_plan, eventual } = &suspects;
    let cannot_be_planned = |need: &Need| {
        at_plan.iter().any(|it| it.need.resource == need.resource || graph.waits_for(&need.resource, &it.need.resource))
    };
    let mut experiments = BTreeMap::<_, Vec<_>>::new();
    for need in needs.iter().filter(|need| !cannot_be_planned(need)) {
        if need.is_of_a_webhook() && bench.testbed.cluster.services().is_none() {
            let reason =
                "real pods cannot be held back, so its race with a webhook was not forced; use --cluster local";
            let unchecked = Unchecked::at(Invariant::Order, &need.resource, "depends_on", reason);
            arrangement.unchecked.push(unchecked.by_cluster());
        } else {
            experiments.entry(Experiment::of(need)).or_default().push(need);
        }
    }

    let mut open: Vec<_> = needs.iter().chain(at_plan.iter().map(|breach| &breach.need)).collect();
    let mut breaches = at_plan.clone();
    let mut untried = Vec::new();
    for (experiment, group) in &experiments {
        let call = force(bench, experiment, group, &suspects).await?.unwrap_or_default();
        for &need in group {
            let failing = if need.needed == Needed::NamespaceMadeTwice { &need.first } else { &need.resource };
            if let Some(error) = call.errors().find(|it| it.from_provider && it.address.as_ref() == Some(failing)) {
                let has_dependency = graph.waits_for(&need.resource, &need.first);
                breaches.push(Breach { need: need.clone(), is_at_plan: false, has_dependency, error: error.text() });
            } else if call.finished.contains(failing) {
                open.retain(|it| *it != need);
            } else {
                untried.push(need);
            }
        }
    }

    // What never had its turn since it comes after a breach will have it once that is mended.
    let mended = graph.with(breaches.iter().map(|breach| &breach.need));
    for need in untried {
        if !breaches.iter().any(|breach| mended.waits_for(&need.resource, &breach.need.resource)) {
            let reason = format!("it does not wait for {}, and that order could not be forced", need.first);
            arrangement.unchecked.push(Unchecked::at(Invariant::Order, &need.resource, "depends_on", reason));
        }
    }
    let (of_webhooks, mut of_objects): (Vec<_>, Vec<_>) = open.into_iter().partition(|need| need.is_of_a_webhook());
    if !of_objects.is_empty() {
        of_objects.extend(eventual);
    }
    Ok(Arrangement {
        known: needs.clone(),
        breaches: without_repeats(breaches, graph),
        stages: graph.stages(&of_objects),
        answered_early: of_webhooks.into_iter().map(|need| need.object.clone()).collect(),
        ..arrangement
    })
}

/// Returns the call that is expected to fail. `None` if it did not come to that.
async fn force(
    bench: &mut Bench<'_, '_>,
    experiment: &Experiment<'_>,
    group: &[&Need],
    suspects: &Suspects,
) -> Result<Option<Call>, Fault> {
    let targets: BTreeSet<_> = group.iter().map(|need| need.resource.as_str()).collect();
    let mut steps = preparation(experiment, &targets, suspects);
    let mut last: Vec<_> = targets.iter().map(|it| (*it).to_owned()).collect();
    match experiment {
        Experiment::Reversed(need) => steps.push(std::mem::replace(&mut last, vec![need.first.clone()])),
        Experiment::Unanswered { registrar, is_its_own: false, .. } => steps.push(vec![(*registrar).to_owned()]),
        Experiment::Unanswered { .. } | Experiment::Without(_) => {}
    }
    bench.reset().await?;
    for step in steps {
        if !bench.apply(&Mode::Targeted(step)).await?.is_some_and(|applied| applied.succeeded()) {
            return Ok(None);
        }
    }
    let cluster = bench.testbed.cluster;
    if let Experiment::Unanswered { service, .. } = experiment {
        cluster.serve(Serving::AllBut((*service).clone()));
    }
    let applied = bench.apply(&Mode::Targeted(last)).await;
    cluster.serve(Serving::All);
    Ok(applied?.map(Applied::into_last))
}

/// All else that the targets need, in stages, so that they can fail only for what the experiment withholds.
fn preparation(experiment: &Experiment<'_>, targets: &BTreeSet<&str>, suspects: &Suspects) -> Vec<Vec<String>> {
    let Suspects { graph, needs, at_plan, eventual } = suspects;
    let all = needs.iter().chain(eventual).chain(at_plan.iter().map(|breach| &breach.need));
    let all: Vec<_> = all.filter(|need| !need.is_of_a_webhook()).collect();
    let whole = graph.with(all.iter().copied());
    let mut wanted = targets.clone();
    let mut withheld = targets.clone();
    match experiment {
        Experiment::Without(first) => withheld.insert(first),
        Experiment::Reversed(need) => withheld.insert(&need.first),
        Experiment::Unanswered { registrar, .. } => wanted.insert(registrar),
    };
    let is_due = |address: &String| {
        wanted.iter().any(|it| whole.waits_for(it, address))
            && !withheld.iter().any(|it| it == address || whole.waits_for(address, it))
    };
    let mut stages = graph.stages(&all);
    for stage in &mut stages {
        stage.retain(is_due);
    }
    stages.retain(|stage| !stage.is_empty());
    stages
}
