//! Finds out how a module's one step can be applied from nothing: it applies again and again as a user would, reads
//! what the resources need, and forces each order that the dependencies allow and the needs do not.

use std::collections::BTreeSet;

use tfconform_core::error::Fault;
use tfconform_core::executor::Explored;
use tfconform_core::modules::foreign_kinds::ForeignKinds;
use tfconform_core::modules::order::{AppliedModule, Arrangement, Breach};
use tfconform_core::object::strings;
use tfconform_core::observation::{Applied, Diagnostic};

use super::bench::Bench;
use super::force::{self, Suspects};
use crate::cluster::{Cluster, Serving};
use crate::engine::{Mode, State};
use crate::run::attempt::Afterwards;
use crate::run::fresh_create::FreshCreate;
use crate::run::scenario_run::ScenarioRun;
use crate::run::step_environment::StepEnvironment;
use crate::run::{Context, Depth, Driver, Job, evidence};
use crate::wire::Missed;

/// Each round gets one level further down the needs.
const MOST_ROUNDS: usize = 12;

/// A plan that failed before the module was whole.
struct FailedPlan {
    errors: Vec<Diagnostic>,
    missed: Missed,
}

pub(in crate::run) async fn explore(
    context: &Context,
    cluster: &Cluster,
    job: &Job,
) -> (Result<Explored, Fault>, Afterwards) {
    let mut run = match ScenarioRun::new(context, cluster, job, Depth::Search(Driver::Engine), None).await {
        Ok(run) => run,
        Err(fault) => return (Err(fault), Afterwards::Discard),
    };
    let wire = run.testbed.wire.clone();
    let mut whole = State::default();
    let arrangement = tokio::select! {
        arrangement = context.interruptible(arrange(&mut run, &mut whole)) => arrangement,
        fault = cluster.died() => Err(fault),
        fault = wire.release_finalizers() => Err(fault),
    };
    let mask = evidence::mask(&mut run, &whole);
    let is_cleared = context.interruptible(run.testbed.tear_down(job, false)).await.is_ok();
    let is_sound = is_cleared && !matches!(arrangement, Err(Fault::Cluster(_)));
    let explored = mask.and_then(|mask| match arrangement {
        Ok(arrangement) => Ok(Explored { arrangement, mask }),
        Err(Fault::Interrupted) => Err(Fault::Interrupted),
        Err(fault) => Err(Fault::NoVerdict(mask.text(&fault.to_string()))),
    });
    (explored, if is_sound { Afterwards::Reuse(None) } else { Afterwards::Discard })
}

/// `whole` gets the fullest state that there was, which says what is secret.
async fn arrange(run: &mut ScenarioRun<'_>, whole: &mut State) -> Result<Arrangement, Fault> {
    let Some(step) = run.job.scenario.steps.first() else { return Ok(Arrangement::default()) };
    let environment =
        StepEnvironment { providers: run.job.providers_of(step), policy: step.policy, ..StepEnvironment::default() };
    let create = FreshCreate { config: step.config.clone(), ..FreshCreate::of_nothing(environment) };
    let mut bench = Bench { testbed: &mut run.testbed, create, foreign_kinds: ForeignKinds::default() };
    bench.testbed.cluster.serve(Serving::All);
    let failed_plans = settle(&mut bench).await?;
    *whole = bench.testbed.workspace.state()?;
    let arrangement =
        Arrangement { is_explored: true, foreign_kinds: bench.foreign_kinds.clone(), ..Default::default() };
    let Some(failed_plans) = failed_plans else { return Ok(arrangement) };

    let testbed = &bench.testbed;
    let resources = whole.resources();
    let written = testbed.wire.written();
    let live = testbed.wire.snapshot().await?;
    let module = AppliedModule::new(&resources, &written, &live, &whole.owners(&live), &testbed.context.settings.rules);
    let suspects = Suspects {
        needs: module.survey(testbed.retrying_types()?).suspects,
        at_plan: failed_plans.iter().flat_map(|plan| breaches_of(plan, &module, whole, &bench)).collect(),
        eventual: module.eventual_needs(),
        graph: module.graph.clone(),
    };
    let arrangement = Arrangement { own_kinds: module.own_kinds(), ..arrangement };
    bench.create.environment.utilities = whole.only_utilities();
    force::try_all(&mut bench, suspects, arrangement).await
}

/// Applies until the module is whole, and returns the plans that failed on the way. `None` if it never is.
async fn settle(bench: &mut Bench<'_, '_>) -> Result<Option<Vec<FailedPlan>>, Fault> {
    bench.reset().await?;
    let mut failed_plans = Vec::new();
    let mut most_made = 0;
    let mut has_restarted = false;
    for _ in 0..MOST_ROUNDS {
        bench.testbed.wire.take_missed();
        let Some(Applied { plan, mut apply }) = bench.apply(&Mode::Normal).await? else { break };
        if apply.as_ref().is_some_and(|apply| apply.succeeded()) {
            return Ok(Some(failed_plans));
        }
        if apply.is_none() {
            let missed = bench.testbed.wire.take_missed();
            failed_plans.push(FailedPlan { errors: plan.errors().cloned().collect(), missed });
            let planned: Vec<_> = plan.changes.iter().map(|change| change.address.clone()).collect();
            if !planned.is_empty() {
                apply = bench.apply(&Mode::Targeted(planned)).await?.map(Applied::into_last);
            }
        }
        let calls: Vec<_> = [&plan].into_iter().chain(&apply).collect();
        let failed: BTreeSet<_> = calls.iter().flat_map(|call| call.failed_resources()).collect();
        let resources = bench.testbed.workspace.state()?.resources();
        let made = resources.iter().filter(|it| !failed.contains(&it.address)).count();
        if made > most_made {
            most_made = made;
        } else if !bench.testbed.define_what_is_lacking(&calls, &mut bench.foreign_kinds).await? {
            // A release may have made the namespace of a resource that now finds its name taken for good.
            let may_have_lost = apply.is_some() && resources.iter().any(|it| it.attributes["create_namespace"] == true);
            if has_restarted || !may_have_lost {
                break;
            }
            has_restarted = true;
            most_made = 0;
            bench.reset().await?;
            bench.apply(&Mode::Targeted(failed.into_iter().collect())).await?;
        }
    }
    Ok(None)
}

/// What a plan lacked and the module has made since: the definition of a kind, or an object that a data source reads.
fn breaches_of(plan: &FailedPlan, module: &AppliedModule<'_>, state: &State, bench: &Bench<'_, '_>) -> Vec<Breach> {
    let missed = bench.testbed.wire.made_since(&plan.missed);
    let mut breaches = Vec::new();
    for error in &plan.errors {
        let mut needs = error.address.as_ref().map(|it| module.needs_at_plan(it, &BTreeSet::new())).unwrap_or_default();
        let is_of_a_resource = error.address.as_ref().is_some_and(|it| state.attributes(it).is_some());
        if needs.is_empty() && !(is_of_a_resource && error.from_provider) {
            for (address, attributes) in state.data_sources() {
                let read = missed.iter().filter(|id| strings(&attributes["metadata"]).contains(&&*id.name));
                needs.extend(module.needs_at_plan(&address, &read.cloned().collect()));
            }
        }
        let breach = |need| Breach { need, is_at_plan: true, has_dependency: false, error: error.text() };
        breaches.extend(needs.into_iter().map(breach));
    }
    breaches
}
