//! Plans each step of a scenario from no state, in one workspace.

use std::collections::{BTreeMap, BTreeSet};

use http::Method;
use tfconform_core::add_ons::foreign_kinds::ForeignKinds;
use tfconform_core::error::Fault;
use tfconform_core::executor::{FreshPlan, FreshPlans};
use tfconform_core::object::ObjectId;
use tfconform_core::scenario::Expect;

use super::attempt::Afterwards;
use super::scenario_run::ScenarioRun;
use super::testbed::Testbed;
use super::{Context, Depth, Driver, Job, evidence};
use crate::cluster::Cluster;
use crate::cluster::api::JSON;
use crate::engine::State;
use crate::wire::{Actor, Clearing};

pub(super) async fn make(context: &Context, cluster: &Cluster, job: &Job) -> (Result<FreshPlans, Fault>, Afterwards) {
    let mut run = match ScenarioRun::new(context, cluster, job, Depth::Search(Driver::Engine), None).await {
        Ok(run) => run,
        Err(fault) => return (Err(fault), Afterwards::Discard),
    };
    let steps = context.interruptible(plan_all(&mut run.testbed, job)).await;
    let (made_up, mask) = (run.testbed.workspace.made_up(), evidence::mask(&mut run, &State::default()));
    let mocked = run.testbed.workspace.mocked();
    let is_cleared = context.interruptible(run.testbed.tear_down(job, false)).await.is_ok();
    let is_sound = is_cleared && !matches!(steps, Err(Fault::Cluster(_)));
    let plans = mask.and_then(|mask| match steps {
        Ok(steps) => Ok(FreshPlans { steps, made_up, mocked, mask }),
        Err(Fault::Interrupted) => Err(Fault::Interrupted),
        Err(fault) => Err(Fault::NoVerdict(mask.text(&fault.to_string()))),
    });
    (plans, if is_sound { Afterwards::Reuse(None) } else { Afterwards::Discard })
}

async fn plan_all(testbed: &mut Testbed<'_>, job: &Job) -> Result<Vec<FreshPlan>, Fault> {
    let limit = testbed.context.settings.timeout;
    let late = |_| Fault::Timeout { limit, doing: "planning from no state".to_owned(), seen: Vec::new() };
    let mut plans: Vec<FreshPlan> = Vec::new();
    let mut kinds = ForeignKinds::default();
    for (index, step) in job.scenario.steps.iter().enumerate() {
        // Each plan has to find out for itself which namespaces it misses.
        if plans.last().is_none_or(|last| !last.namespaces.is_empty()) {
            testbed.wire.clear(Clearing::All).await?;
            testbed.create_fixtures(&[]).await?;
            testbed.define(&kinds).await?;
        }
        testbed.workspace.use_providers(&job.providers_of(step));
        plans.push(tokio::time::timeout(limit, plan_one(testbed, index, &mut kinds)).await.map_err(late)??);
    }
    Ok(plans)
}

/// `kinds` are those that got a stand-in, be it one that the module would define itself.
async fn plan_one(testbed: &mut Testbed<'_>, index: usize, kinds: &mut ForeignKinds) -> Result<FreshPlan, Fault> {
    testbed.configure_step(index).await?;
    let mut namespaces = BTreeSet::new();
    let (mut call, saved) = loop {
        let (call, saved) = testbed.plan("fresh", &Expect::default()).await?;
        let absent = &testbed.wire.take_absent_namespaces() - &namespaces;
        namespaces.extend(absent.iter().cloned());
        let has_new_kinds = testbed.define_what_is_lacking(&[&call], kinds, &ForeignKinds::default()).await?;
        if call.succeeded() || (absent.is_empty() && !has_new_kinds) {
            break (call, saved);
        }
        // A data source, or the dry run of a custom resource, needs its namespace as early as the plan.
        for name in &absent {
            let namespace = ObjectId::of_namespace(name).empty_object();
            testbed.wire.send(Actor::Setup, Method::POST, "/api/v1/namespaces", JSON, &namespace).await?;
        }
    };
    let (blocks, mut outputs) = (testbed.workspace.planned_blocks()?, BTreeMap::new());
    if call.succeeded() && testbed.scenario.steps[index].config.blocks("output").next().is_some() {
        testbed.workspace.show(&saved, &mut call).await?;
        outputs.extend(call.outputs.iter().map(|output| (output.name.clone(), output.values.after.clone())));
    }
    Ok(FreshPlan { call, blocks, namespaces, outputs })
}
