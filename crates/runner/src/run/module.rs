//! What a scenario that was generated from a user's module needs before and after its run.

use std::collections::{BTreeMap, BTreeSet};

use std::sync::{Arc, Mutex};

use http::Method;
use tfconform_core::error::Fault;
use tfconform_core::event::Event;
use tfconform_core::module::{Namespaces, Origin, TrialKind, namespace};
use tfconform_core::object::{items, text};
use tfconform_core::observation::Diagnostic;
use tfconform_core::outcome::Ending;
use tfconform_core::scenario::{Expect, Scenario};
use tfconform_core::verdict::{Outcome, ScenarioResult};

use super::scenario_run::ScenarioRun;
use super::testbed::Testbed;
use super::{Context, Depth, Driver, Job, JobReport, evidence};
use crate::cluster::Cluster;
use crate::cluster::api::JSON;
use crate::sync::lock;
use crate::wire::{Actor, Clearing};

/// The namespaces in a root module's plan from no state, or the error that it has in place of a plan.
type FreshPlan = Result<Namespaces, Diagnostic>;

/// What the scenarios of one module learn from each other.
#[derive(Default)]
pub(super) struct Learned {
    plans: Mutex<BTreeMap<Key, FreshPlan>>,
    /// The first steps that could not be applied.
    failed: Mutex<BTreeSet<Key>>,
    /// The notes that the user has had.
    said: Mutex<BTreeSet<String>>,
}

/// The module, the providers, the engine, the cluster and one step's root module.
type Key = [String; 5];

fn key(job: &Job, step: usize) -> Key {
    let blank = job.result(Ending::Finished);
    let config = job.scenario.steps.get(step).map(|step| step.config.to_string()).unwrap_or_default();
    [blank.file, blank.provider, blank.engine, blank.cluster, config]
}

pub(super) enum Prepared {
    /// The job, with the namespaces that the module expects among its setup objects.
    Ready(Job),
    Ended(Box<ScenarioResult>),
}

fn say_once(context: &Context, note: &str) {
    if lock(&context.modules.said).insert(note.to_owned()) {
        context.events.send(Event::Note(note));
    }
}

/// Plans each step from no state, since only the engine can work out which namespaces the module's expressions name.
pub(super) async fn prepare(
    context: &Context,
    cluster: &Cluster,
    job: &Job,
    origin: &Origin,
) -> Result<Prepared, Fault> {
    origin.module.notes.iter().for_each(|note| say_once(context, note));
    if origin.trial.kind != TrialKind::Fresh
        && origin.earlier_at(0).is_none()
        && lock(&context.modules.failed).contains(&key(job, 0))
    {
        return Ok(Prepared::Ended(job.result(origin.without_base()).into()));
    }
    let mut run = ScenarioRun::new(context, cluster, job, Depth::Search(Driver::Engine), None).await?;
    let limit = context.settings.timeout;
    let plans = tokio::time::timeout(limit, context.interruptible(fresh_plans(&mut run.testbed, job))).await;
    let plans = plans
        .unwrap_or_else(|_| Err(Fault::Timeout { limit, doing: "planning the module".to_owned(), seen: Vec::new() }));
    let cut_short = |fault: Fault| Ending::CutShort(fault.to_string());
    let is_interrupted = matches!(plans, Err(Fault::Interrupted));
    let expected = plans.map_err(cut_short).and_then(|plans| origin.expected_namespaces(&plans));
    let mut expected = expected.map_err(|ending| job.result(ending));
    if let Err(ended) = &mut expected {
        // This masks the reason, which may quote an input.
        evidence::collect(&mut run, ended, Depth::Search(Driver::Engine), false).await?;
    }
    run.testbed.tear_down(job, false).await?;
    let mut missing = match expected {
        _ if is_interrupted => return Err(Fault::Interrupted),
        Ok(names) => names,
        Err(ended) => return Ok(Prepared::Ended(ended.into())),
    };
    let existing = cluster.api.get("/api/v1/namespaces").await?.unwrap_or_default();
    missing.retain(|name| !items(&existing, "/items").iter().any(|it| text(it, "/metadata/name") == name));
    for name in &missing {
        say_once(context, &format!("Creating the namespace {name}, which the module expects to exist"));
    }
    Ok(Prepared::Ready(with_origin(job, origin.with_namespaces(&missing))?))
}

/// The same cell of the matrix with another scenario of the module.
pub(super) fn with_origin(job: &Job, origin: Origin) -> Result<Job, Fault> {
    let scenario = Scenario::from_origin(origin).map_err(|error| Fault::Scenario(error.to_string()))?;
    Ok(Job { scenario: Arc::new(scenario), ..job.clone() })
}

async fn fresh_plans(testbed: &mut Testbed<'_>, job: &Job) -> Result<Vec<FreshPlan>, Fault> {
    let (known, mut plans) = (&testbed.context.modules.plans, Vec::new());
    for index in 0..job.scenario.steps.len() {
        let key = key(job, index);
        if let Some(plan) = lock(known).get(&key) {
            plans.push(plan.clone());
            continue;
        }
        // Each plan has to find out for itself which namespaces it misses.
        testbed.wire.clear(Clearing::All).await?;
        testbed.create_fixtures(&[]).await?;
        testbed.workspace.use_providers(&job.providers_of_module(index).unwrap_or_default());
        testbed.configure_step(index).await?;
        let plan = fresh_plan(testbed).await?;
        lock(known).insert(key, plan.clone());
        plans.push(plan);
    }
    Ok(plans)
}

async fn fresh_plan(testbed: &mut Testbed<'_>) -> Result<FreshPlan, Fault> {
    let mut missed = BTreeSet::new();
    let call = loop {
        let call = testbed.plan_with_values(&Expect::default()).await?;
        let absent = &testbed.wire.take_absent_namespaces() - &missed;
        missed.extend(absent.iter().cloned());
        if call.succeeded() || absent.is_empty() {
            break call;
        }
        // A data source, or the dry run of a custom resource, needs its namespace as early as the plan.
        for name in &absent {
            testbed.wire.send(Actor::Setup, Method::POST, "/api/v1/namespaces", JSON, &namespace(name)).await?;
        }
    };
    // A crash or a breach of the protocol is a finding, so the run has to meet it again.
    let is_finding = call.crash.is_some() || call.errors().any(Diagnostic::is_protocol_violation);
    let mut namespaces = Namespaces::of_plan(&call.values);
    namespaces.used.extend(missed);
    Ok(call.errors().next().filter(|_| !is_finding).cloned().map_or(Ok(namespaces), Err))
}

/// Gives a report its trial, and remembers a first step that could not be applied.
pub(super) fn conclude(context: &Context, job: &Job, report: &mut JobReport) {
    let (Some(origin), JobReport { result, observed, evidence, fault, origin: of_report, .. }) =
        (&job.scenario.origin, report)
    else {
        return;
    };
    let has_failed = match observed.steps.first() {
        Some(first) => !first.applied(),
        None => matches!(fault, Some(Fault::Timeout { .. })),
    };
    if has_failed && origin.trial.kind == TrialKind::Fresh {
        lock(&context.modules.failed).insert(key(job, 0));
    }
    if matches!(result.outcome(), Outcome::Pass | Outcome::Skip) {
        evidence.clear();
    }
    *of_report = Some(origin.clone());
}
