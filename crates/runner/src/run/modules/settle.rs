//! Applies a module again and again as a user would, and lends it what it stalls without.

use std::collections::BTreeSet;

use tfconform_core::error::Fault;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Applied, Call, Diagnostic};

use super::bench::Bench;
use crate::engine::{Mode, State};
use crate::wire::Missed;

/// Each round gets one level further down the needs.
const MOST_ROUNDS: usize = 12;

/// One plan and apply that failed.
pub(super) struct Round {
    pub plan: Call,
    /// After a plan that failed, this is of the resources that had one.
    pub apply: Option<Call>,
    pub missed: Missed,
    /// The namespaces that the server has called absent.
    pub absent: BTreeSet<String>,
    /// The state that it left.
    pub state: State,
}

#[derive(Default)]
pub(super) struct Settled {
    pub is_whole: bool,
    pub rounds: Vec<Round>,
    /// The errors that went away with nothing but another apply, from the first on.
    pub passing_errors: Vec<Diagnostic>,
}

impl Settled {
    /// The last round, if the module never became whole.
    pub fn stall(&self) -> Option<&Round> {
        if self.is_whole { None } else { self.rounds.last() }
    }
}

impl Round {
    pub fn calls(&self) -> Vec<&Call> {
        [&self.plan].into_iter().chain(&self.apply).collect()
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.calls().into_iter().flat_map(Call::errors)
    }

    pub fn has_error_like(&self, error: &Diagnostic) -> bool {
        self.errors().any(|it| are_alike(it, error))
    }

    /// Whether a provider has wanted an object, and it was not there.
    pub fn lacks(&self, id: &ObjectId) -> bool {
        self.missed.has(id) || (id.is_namespace() && self.absent.contains(&id.name))
    }

    pub fn failed(&self) -> BTreeSet<String> {
        self.calls().into_iter().flat_map(|call| call.failed_resources()).collect()
    }
}

/// A provider's words may differ from run to run.
pub(super) fn are_alike(one: &Diagnostic, other: &Diagnostic) -> bool {
    one.address == other.address && one.place == other.place
}

/// Applies from nothing until the module is whole, or until nothing gets it further.
pub(super) async fn settle(bench: &mut Bench<'_, '_>, on_demand: &BTreeSet<ObjectId>) -> Result<Settled, Fault> {
    bench.reset().await?;
    let mut settled = Settled::default();
    let mut most_made = 0;
    let mut has_restarted = false;
    // An object that is lent takes a round to stall and a round to go on.
    for _ in 0..MOST_ROUNDS + 2 * on_demand.len() {
        let wire = bench.testbed.wire.clone();
        wire.take_missed();
        wire.take_absent_namespaces();
        let Some(Applied { plan, mut apply }) = bench.apply(&Mode::Normal).await? else { break };
        if apply.as_ref().is_some_and(Call::succeeded) {
            settled.is_whole = true;
            break;
        }
        if apply.is_none() && !plan.changes.is_empty() {
            let planned = plan.changes.iter().map(|change| change.address.clone()).collect();
            apply = bench.apply(&Mode::Targeted(planned)).await?.map(Applied::into_last);
        }
        let state = bench.testbed.workspace.state()?;
        let round = Round { plan, apply, missed: wire.take_missed(), absent: wire.take_absent_namespaces(), state };
        settled.passing_errors.extend(round.errors().cloned());
        let failed = round.failed();
        let resources = round.state.resources();
        let made = resources.iter().filter(|it| !failed.contains(&it.address)).count();
        let mut is_stuck = false;
        if made > most_made {
            most_made = made;
        } else {
            settled.passing_errors.retain(|error| !round.has_error_like(error));
            is_stuck = !lend(bench, &round, on_demand).await?;
        }
        // A release may have made the namespace of a resource that now finds its name taken for good.
        let may_have_lost =
            round.apply.is_some() && resources.iter().any(|it| it.attributes["create_namespace"] == true);
        settled.rounds.push(round);
        if is_stuck {
            if has_restarted || !may_have_lost {
                break;
            }
            has_restarted = true;
            most_made = 0;
            bench.reset().await?;
            bench.apply_stages(vec![failed.into_iter().collect()]).await?;
        }
    }
    Ok(settled)
}

/// Lends what a round has stalled without. Returns whether there was any such thing.
///
/// That includes any absent namespace, since only an apply that gets past it shows whether the module makes it later.
async fn lend(bench: &mut Bench<'_, '_>, round: &Round, on_demand: &BTreeSet<ObjectId>) -> Result<bool, Fault> {
    let has_new_kinds =
        bench.testbed.define_what_is_lacking(&round.calls(), &mut bench.lent.kinds, &bench.own.kinds).await?;
    let mut wanted: BTreeSet<_> = round.absent.iter().map(|name| ObjectId::of_namespace(name)).collect();
    for id in on_demand {
        // A read of anything in an absent namespace is told only that the object is missing.
        let is_around_one = id.is_namespace() && round.missed.has_any_in(&id.name);
        if round.lacks(id) || is_around_one {
            wanted.insert(id.clone());
        }
    }
    let mut has_new_objects = false;
    for id in wanted.difference(&bench.own.objects) {
        if bench.can_create(id).await? {
            has_new_objects |= bench.lent.objects.insert(id.clone());
        }
    }
    bench.create_what_is_lent().await?;
    Ok(has_new_kinds || has_new_objects)
}
