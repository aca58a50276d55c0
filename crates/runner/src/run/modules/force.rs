//! Forces the orders that a module's dependencies allow and its needs do not, by applies with `-target`.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::add_ons::order::{Arrangement, Breach, Flaw, Graph, Need, Needed, without_repeats};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Applied, Call, Diagnostic};
use tfconform_core::verdict::excuse::Unchecked;

use super::bench::Bench;
use crate::cluster::Serving;
use crate::engine::Mode;

/// What a module that has become whole says about its order.
pub(super) struct Suspects {
    pub graph: Graph,
    pub needs: BTreeSet<Need>,
    /// A failed plan or apply has shown these already.
    pub shown: Vec<Breach>,
    /// What a resource waits for by itself. An apply of only a part of the module has to bring that too.
    pub eventual: BTreeSet<Need>,
}

/// One apply forces the order of all the needs that have the same of these.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Experiment<'a> {
    /// The resources, without any of those that may make what they need.
    Without(BTreeSet<&'a str>),
    /// One data source and what uses it, in the same way. It is alone, since only the apply shows what it waits for.
    Read { source: &'a str, without: BTreeSet<&'a str> },
    /// The release, and then the resource that makes its namespace too.
    Reversed(&'a Need),
    /// The webhook's registration, and then the resources while its Service does not answer.
    Unanswered { service: &'a ObjectId, registrar: &'a str, is_its_own: bool },
}

/// What a forced apply says about one need.
enum Outcome {
    /// With this error.
    Failed(String),
    /// The resource does without, or waits after all.
    Harmless,
    /// A data source has found nothing, and nothing has failed over that.
    ReadInVain,
    NotForced,
}

/// An apply that was expected to fail.
struct Forced {
    call: Call,
    /// The resources that were there afterwards, or that it had begun.
    reached: BTreeSet<String>,
    /// The module's objects that a provider asked for in vain.
    missed: BTreeSet<ObjectId>,
}

impl<'a> Experiment<'a> {
    fn of(need: &'a Need, all: &'a BTreeSet<Need>) -> Self {
        let makers = || all.iter().filter(|it| is_for_the_same(it, need)).map(|it| it.first.as_str()).collect();
        match &need.needed {
            Needed::NamespaceMadeTwice => Self::Reversed(need),
            Needed::Webhook { registrar, .. } => {
                Self::Unanswered { service: &need.object, registrar, is_its_own: *registrar == need.resource }
            }
            Needed::Read => Self::Read { source: &need.resource, without: makers() },
            Needed::Namespace | Needed::Kind(_) | Needed::Object => Self::Without(makers()),
        }
    }

    fn outcome(&self, need: &Need, forced: &Forced) -> Outcome {
        let Forced { call, reached, missed } = forced;
        let failing = if need.needed == Needed::NamespaceMadeTwice { &need.first } else { &need.resource };
        let is_of = |error: &&Diagnostic| error.address.as_ref() == Some(failing);
        // `-target` brings every instance of what a resource depends on, also those that it does not wait for.
        let has_come_along = match self {
            Self::Without(without) | Self::Read { without, .. } => without.iter().any(|it| reached.contains(*it)),
            Self::Reversed(_) | Self::Unanswered { .. } => false,
        };
        if need.needed == Needed::Read {
            let was_too_early = missed.contains(&need.object) && !has_come_along;
            return match call.errors().find(|it| is_of(it) || !it.from_provider) {
                None if call.succeeded() && has_come_along => Outcome::Harmless,
                Some(error) if was_too_early => Outcome::Failed(error.text()),
                None if call.succeeded() && was_too_early => Outcome::ReadInVain,
                _ => Outcome::NotForced,
            };
        }
        match call.errors().filter(is_of).find(|it| it.from_provider) {
            Some(error) => Outcome::Failed(error.text()),
            None if call.finished.contains(failing) && !has_come_along => Outcome::Harmless,
            None => Outcome::NotForced,
        }
    }
}

/// Whether two needs differ only in who may meet them.
fn is_for_the_same(one: &Need, other: &Need) -> bool {
    one.resource == other.resource && one.needed == other.needed && one.object == other.object
}

/// Completes the arrangement with what the suspects turn out to be.
pub(super) async fn try_all(
    bench: &mut Bench<'_, '_>,
    mut suspects: Suspects,
    mut arrangement: Arrangement,
) -> Result<Arrangement, Fault> {
    let mut makers = Makers::default();
    suspects.shown = makers.keep_the_true_ones(bench, suspects.shown.clone(), &suspects).await?;
    let Suspects { graph, needs, shown, eventual } = &suspects;
    let is_past_trying = |need: &Need| {
        let cannot_be_planned = |it: &Breach| {
            it.flaw == Flaw::AtPlan
                && (it.need.resource == need.resource || graph.waits_for(&need.resource, &it.need.resource))
        };
        shown.iter().any(|it| cannot_be_planned(it) || is_for_the_same(&it.need, need))
    };
    let mut experiments = BTreeMap::<_, Vec<_>>::new();
    for need in needs.iter().filter(|need| !is_past_trying(need)) {
        if need.is_of_a_webhook() && bench.testbed.cluster.services().is_none() {
            let reason =
                "real pods cannot be held back, so its race with a webhook was not forced; use --cluster local";
            let unchecked = Unchecked::at(Invariant::Order, &need.resource, "depends_on", reason);
            arrangement.unchecked.push(unchecked.by_cluster());
        } else {
            experiments.entry(Experiment::of(need, needs)).or_default().push(need);
        }
    }

    let mut open: Vec<_> = needs.iter().chain(shown.iter().map(|breach| &breach.need)).collect();
    let mut breaches = shown.clone();
    let mut untried = Vec::new();
    for (experiment, group) in &experiments {
        let forced = force(bench, experiment, group, &suspects).await?;
        for &need in group {
            match forced.as_ref().map_or(Outcome::NotForced, |forced| experiment.outcome(need, forced)) {
                Outcome::Failed(error) => {
                    let flaw =
                        if graph.waits_for(&need.resource, &need.first) { Flaw::NoWait } else { Flaw::NoDependency };
                    breaches.push(Breach { need: need.clone(), flaw, error });
                }
                Outcome::Harmless => open.retain(|it| *it != need),
                // In stages it would always find its object, which would hide what `zero-diff` has to say.
                Outcome::ReadInVain => {
                    open.retain(|it| *it != need);
                    let reason = format!(
                        "it can read {} before {} has made it, and then finds nothing",
                        need.object, need.first
                    );
                    arrangement.unchecked.push(Unchecked::at(Invariant::Order, &need.resource, "depends_on", reason));
                }
                Outcome::NotForced => untried.push(need),
            }
        }
    }
    let breaches = makers.keep_the_true_ones(bench, breaches, &suspects).await?;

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

/// For an object on which Helm leaves no mark of its release, the release that has been seen to make it.
#[derive(Default)]
struct Makers(BTreeMap<ObjectId, String>);

impl Makers {
    /// Of breaches that differ only in who may meet the need, keeps the one whose `first` does.
    async fn keep_the_true_ones(
        &mut self,
        bench: &mut Bench<'_, '_>,
        breaches: Vec<Breach>,
        suspects: &Suspects,
    ) -> Result<Vec<Breach>, Fault> {
        let mut kept = Vec::new();
        for breach in &breaches {
            let Need { first, object, .. } = &breach.need;
            let rivals = breaches.iter().filter(|it| is_for_the_same(&it.need, &breach.need));
            let rivals: BTreeSet<_> = rivals.map(|it| it.need.first.as_str()).collect();
            if rivals.len() > 1 && !self.0.contains_key(object) {
                let maker = find_the_maker(bench, &breach.need, &rivals, suspects).await?;
                self.0.insert(object.clone(), maker);
            }
            let maker = self.0.get(object).filter(|maker| rivals.contains(maker.as_str()));
            if maker.is_none_or(|maker| maker == first) {
                kept.push(breach.clone());
            }
        }
        Ok(kept)
    }
}

/// Applies the candidates one by one, and returns the one after which the needed object exists. Empty if none is sure.
async fn find_the_maker(
    bench: &mut Bench<'_, '_>,
    need: &Need,
    candidates: &BTreeSet<&str>,
    suspects: &Suspects,
) -> Result<String, Fault> {
    let whole = suspects.graph.with(suspects.of_objects());
    // Each then comes after those that it depends on.
    let mut candidates: Vec<_> = candidates.iter().copied().collect();
    candidates.sort_by_key(|it| whole.before(it).len());
    let last = candidates.pop().unwrap_or_default();
    bench.reset().await?;
    for candidate in candidates {
        let targets = BTreeSet::from([candidate]);
        let mut stages = preparation(&targets, &targets, suspects);
        stages.push(vec![candidate.to_owned()]);
        if !bench.apply_stages(stages).await? {
            return Ok(String::new());
        }
        if bench.testbed.wire.written().iter().any(|it| it.id == need.object) {
            return Ok(candidate.to_owned());
        }
    }
    Ok(last.to_owned())
}

/// `None` if it did not come to the apply that is expected to fail.
async fn force(
    bench: &mut Bench<'_, '_>,
    experiment: &Experiment<'_>,
    group: &[&Need],
    suspects: &Suspects,
) -> Result<Option<Forced>, Fault> {
    let graph = &suspects.graph;
    let mut targets: BTreeSet<_> = group.iter().map(|need| need.resource.as_str()).collect();
    if let Experiment::Read { source, without } = experiment {
        let brings_a_maker = |user: &str| without.iter().any(|it| *it == user || graph.waits_for(user, it));
        targets.extend(graph.after(source).into_iter().filter(|user| !brings_a_maker(user)));
    }
    let mut wanted = targets.clone();
    let mut withheld = targets.clone();
    match experiment {
        Experiment::Without(without) | Experiment::Read { without, .. } => withheld.extend(without),
        Experiment::Reversed(need) => withheld.extend([need.first.as_str()]),
        Experiment::Unanswered { registrar, .. } => wanted.extend([registrar]),
    }
    let mut steps = preparation(&wanted, &withheld, suspects);
    let mut last: Vec<_> = targets.iter().map(|it| (*it).to_owned()).collect();
    match experiment {
        Experiment::Reversed(need) => {
            steps.push(last);
            last = vec![need.first.clone()];
        }
        Experiment::Unanswered { registrar, is_its_own: false, .. } => steps.push(vec![(*registrar).to_owned()]),
        Experiment::Unanswered { .. } | Experiment::Without(_) | Experiment::Read { .. } => {}
    }
    bench.reset().await?;
    if !bench.apply_stages(steps).await? {
        return Ok(None);
    }
    let cluster = bench.testbed.cluster;
    if let Experiment::Unanswered { service, .. } = experiment {
        cluster.serve(Serving::AllBut((*service).clone()));
    }
    let wire = bench.testbed.wire.clone();
    wire.take_missed();
    let applied = bench.apply(&Mode::Targeted(last)).await;
    cluster.serve(Serving::All);
    let Some(call) = applied?.map(Applied::into_last) else { return Ok(None) };
    let mut reached: BTreeSet<_> = bench.testbed.workspace.state()?.addresses().into_iter().collect();
    reached.extend(call.unfinished.iter().cloned());
    Ok(Some(Forced { call, reached, missed: wire.ever_made(&wire.take_missed()) }))
}

impl Suspects {
    /// All the needs that an order of the resources can meet.
    fn of_objects(&self) -> Vec<&Need> {
        let all = self.needs.iter().chain(&self.eventual).chain(self.shown.iter().map(|breach| &breach.need));
        all.filter(|need| !need.is_of_a_webhook()).collect()
    }
}

/// All else that the `wanted` resources need, in stages, so that they can fail only for what is `withheld`.
fn preparation(wanted: &BTreeSet<&str>, withheld: &BTreeSet<&str>, suspects: &Suspects) -> Vec<Vec<String>> {
    let all = suspects.of_objects();
    let whole = suspects.graph.with(all.iter().copied());
    let is_due = |address: &String| {
        wanted.iter().any(|it| whole.waits_for(it, address))
            && !withheld.iter().any(|it| it == address || whole.waits_for(address, it))
    };
    let mut stages = suspects.graph.stages(&all);
    for stage in &mut stages {
        stage.retain(is_due);
    }
    stages.retain(|stage| !stage.is_empty());
    stages
}
