//! Finds out how a module's one step can be applied from nothing: it applies again and again as a user would, reads
//! what the resources need, and forces each order that the dependencies allow and the needs do not.

use tfconform_core::add_ons::order::{AppliedModule, Arrangement, Breach, Flaw, Graph, Resource, without_repeats};
use tfconform_core::error::Fault;
use tfconform_core::executor::Explored;
use tfconform_core::observation::Diagnostic;

use super::bench::{Bench, Supplies};
use super::claims;
use super::force::{self, Suspects};
use super::settle::{Round, are_alike, settle};
use crate::cluster::{Cluster, Serving};
use crate::engine::{Mode, State};
use crate::run::attempt::Afterwards;
use crate::run::fresh_create::FreshCreate;
use crate::run::scenario_run::ScenarioRun;
use crate::run::step_environment::StepEnvironment;
use crate::run::{Context, Depth, Driver, Job, evidence};
use crate::wire::Wire;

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
    let on_demand = run.job.scenario.surroundings.iter().flat_map(|around| around.on_demand.iter().cloned()).collect();
    let mut bench = Bench { testbed: &mut run.testbed, create, lent: Supplies::default(), own: Supplies::default() };
    bench.testbed.cluster.serve(Serving::All);

    // What is claimed is never lent again, so this ends.
    let mut claimed = Vec::new();
    let settled = loop {
        let settled = settle(&mut bench, &on_demand).await?;
        let state = bench.testbed.workspace.state()?;
        if settled.is_whole || state.addresses().len() >= whole.addresses().len() {
            *whole = state;
        }
        let claims = claims::find(&bench, &settled).await?;
        if claims.is_empty() {
            break settled;
        }
        claims::withdraw(&mut bench, &claims).await?;
        claimed.extend(claims);
    };
    let mut arrangement = Arrangement {
        is_explored: true,
        foreign_kinds: bench.lent.kinds.clone(),
        expected: &bench.lent.objects & &on_demand,
        ..Arrangement::default()
    };
    if let Some(stall) = settled.stall() {
        let circles = claims::circles(&claimed, stall, &bench.testbed.workspace.given_blocks()?);
        arrangement.breaches = without_repeats(circles, &Graph::default());
    }
    // A namespace that only a chart's objects are in, and that nothing makes, is for the user to give.
    if !settled.is_whole || arrangement.expected != bench.lent.objects {
        return Ok(arrangement);
    }

    let testbed = &bench.testbed;
    let resources = whole.resources();
    let readers = whole.readers();
    let written = testbed.wire.written();
    let live = testbed.wire.snapshot().await?;
    let rules = &testbed.context.settings.rules;
    let module = AppliedModule::new(&resources, &readers, &written, &live, &whole.owners(&live), rules);
    let survey = module.survey(testbed.retrying_types()?);
    let suspects = Suspects {
        needs: survey.suspects,
        shown: settled.rounds.iter().flat_map(|round| breaches_in(round, &module, &readers, &testbed.wire)).collect(),
        eventual: module.eventual_needs(),
        graph: module.graph.clone(),
    };
    arrangement.own_kinds = module.own_kinds();
    bench.create.environment.utilities = whole.only_utilities();
    let mut arrangement = force::try_all(&mut bench, suspects, arrangement).await?;

    let mut errors = settled.passing_errors;
    // Each of these has a finding or an entry of its own.
    errors.retain(|error| {
        let is_unchecked = survey.left_to_timing.iter().any(|it| Some(&it.resource) == error.address.as_ref());
        !is_unchecked && !error.is_protocol_violation() && !error.is_about_unknown_instances()
    });
    arrangement.unexplained = unexplained(&mut bench, &arrangement, &errors).await?;
    Ok(arrangement)
}

/// What a round lacked and the module has made since: the definition of a kind, or an object that a data source reads.
fn breaches_in(round: &Round, module: &AppliedModule<'_>, readers: &[Resource], wire: &Wire) -> Vec<Breach> {
    let missed = wire.ever_made(&round.missed);
    let is_at_plan = !round.plan.succeeded();
    let flaw = if is_at_plan { Flaw::AtPlan } else { Flaw::NoDependency };
    let errors: Vec<_> = if is_at_plan { round.plan.errors().collect() } else { round.errors().collect() };
    let read_so_far = round.state.readers();
    let mut breaches = Vec::new();
    for error in errors.into_iter().filter(|error| !error.is_about_unknown_instances()) {
        let mut needs = Vec::new();
        if is_at_plan && let Some(address) = &error.address {
            needs = module.needs_at_plan(address);
        }
        if needs.is_empty() {
            for reader in readers {
                // Helm too looks for each object before it makes it, so a miss alone shows nothing.
                let has_read_otherwise =
                    read_so_far.iter().any(|it| it.address == reader.address && it.attributes != reader.attributes);
                let was_read_in_the_plan = is_at_plan && !round.plan.deferred_reads.contains(&reader.address);
                let may_follow = !error.from_provider && (was_read_in_the_plan || has_read_otherwise);
                if may_follow || error.address.as_ref() == Some(&reader.address) {
                    needs.extend(module.needs_of_a_read(reader, &missed));
                }
            }
        }
        breaches.extend(needs.into_iter().map(|need| Breach { need, flaw, error: error.text() }));
    }
    breaches
}

/// The first of the errors which a second apply has mended that comes again from nothing, in an order that meets each
/// known need. One that does not come again was chance, or is a breach's.
async fn unexplained(
    bench: &mut Bench<'_, '_>,
    arrangement: &Arrangement,
    errors: &[Diagnostic],
) -> Result<Option<Diagnostic>, Fault> {
    let is_a_breach_s = |error: &Diagnostic| {
        let is_its = |it: &Breach| error.address.as_ref() == Some(&it.need.resource) || it.error == error.text();
        arrangement.breaches.iter().any(is_its)
    };
    let errors: Vec<_> = errors.iter().filter(|error| !is_a_breach_s(error)).collect();
    if errors.is_empty() {
        return Ok(None);
    }
    bench.reset().await?;
    if !bench.apply_stages(arrangement.early_stages().to_vec()).await? {
        return Ok(None);
    }
    let Some(again) = bench.apply(&Mode::Normal).await? else { return Ok(None) };
    Ok(errors.into_iter().find(|error| again.last().errors().any(|it| are_alike(it, error))).cloned())
}
