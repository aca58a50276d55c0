//! Runs a scenario that has an origin: first its plans from no state, then itself, and then any controls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::attempt::{Afterwards, attempt};
use super::{Focus, Target};
use http::Method;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use tfconform_core::error::{Error, Fault};
use tfconform_core::event::Event;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::Diagnostic;
use tfconform_core::outcome::Ending;
use tfconform_core::scenario::origin::{FreshPlan, Origin, Relation};
use tfconform_core::scenario::{Expect, Scenario};
use tfconform_core::verdict::Outcome;

use super::scenario_run::ScenarioRun;
use super::testbed::Testbed;
use super::{Context, Depth, Driver, Job, JobReport, evidence};
use crate::cluster::Cluster;
use crate::cluster::api::JSON;
use crate::engine::MockSchema;
use crate::sync::lock;
use crate::wire::{Actor, Clearing};

/// What the scenarios of one module learn from each other.
#[derive(Default)]
pub(super) struct Learned {
    plans: Mutex<BTreeMap<Key, FreshPlan>>,
    /// The first steps that could not be applied.
    failed: Mutex<BTreeSet<Key>>,
    /// The notes that the user has had.
    said: Mutex<BTreeSet<String>>,
    /// By the module's name.
    mocks: Mutex<BTreeMap<String, Vec<Arc<MockSchema>>>>,
}

/// The module, the providers, the engine and the cluster, and a hash of one step's root module.
type Key = ([String; 4], u64);

fn key(job: &Job, step: usize) -> Key {
    let (blank, config) = (job.result(Ending::Finished), job.scenario.steps.get(step).map(|it| it.config.to_string()));
    (
        [blank.file, blank.provider, blank.engine, blank.cluster],
        BuildHasherDefault::<DefaultHasher>::default().hash_one(config),
    )
}

enum Prepared {
    /// The job, with the objects that the module expects among its setup, and the resources that it can reach.
    Ready(Job, Option<Vec<String>>),
    Ended(Box<JobReport>),
}

pub(super) async fn run(
    context: &Context,
    cluster: &Cluster,
    outline: &Job,
    origin: &dyn Origin,
    depth: Depth,
) -> Result<(JobReport, Afterwards), Fault> {
    let (job, reach) = match prepare(context, cluster, outline, origin).await? {
        Prepared::Ended(report) => return Ok((*report, Afterwards::Reuse(None))),
        Prepared::Ready(job, reach) => (job, reach),
    };
    if let Some(resources) = reach.filter(|_| !context.settings.fresh_provider) {
        let part = Job { focus: Focus::Resources(resources), ..job.clone() };
        let (report, afterwards) = attempt(context, cluster, &part, Depth::Search(Driver::Engine), None).await?;
        // Anything but a pass may come from what was left out, so the whole module has to show it.
        match (report.result.outcome(), &afterwards) {
            (Outcome::Pass, _) => return Ok((report, afterwards)),
            (_, Afterwards::Reuse(_)) => {}
            (_, Afterwards::Discard) => {
                let fault = report.fault.unwrap_or(Fault::Cleanup("its objects stay".into()));
                let result = job.result(Ending::CutShort(fault.to_string()));
                return Ok((JobReport { fault: Some(fault), mask: report.mask, ..JobReport::of(result) }, afterwards));
            }
        }
    }
    let (mut report, mut afterwards) = attempt(context, cluster, &job, depth, None).await?;
    let control = job.scenario.origin.as_ref().and_then(|origin| origin.control(&report.result));
    if let Some(control) = control.filter(|_| matches!(afterwards, Afterwards::Reuse(_))) {
        let control = configured(&job, &*control, &BTreeSet::new())?;
        let control_report;
        (control_report, afterwards) = attempt(context, cluster, &control, Depth::Search(Driver::Engine), None).await?;
        origin.compare_with_control(&mut report.result, control_report.result);
        report.mask.absorb(control_report.mask);
        report.fault = control_report.fault.filter(|fault| *fault == Fault::Interrupted).or(report.fault);
    }
    let is_rejected = origin.relation() == Relation::Base && matches!(report.result.ending, Ending::Rejected(..));
    if is_rejected && !job.upgrade_from.is_empty() && matches!(afterwards, Afterwards::Reuse(_)) {
        // If the earlier providers take the module, the rejection is what the upgrade does to it.
        let target = Target { providers: job.earlier_providers(), ..job.target.clone() };
        let earlier = Job { target, upgrade_from: Vec::new(), ..outline.clone() };
        if let Prepared::Ready(earlier, _) = prepare(context, cluster, &earlier, &*origin.step_alone(0)).await? {
            let control;
            (control, afterwards) = attempt(context, cluster, &earlier, Depth::Search(Driver::Engine), None).await?;
            if control.observed.steps.first().is_some_and(|step| step.applied()) {
                origin.blame_the_upgrade(&control.result.provider, &mut report.result, &report.observed);
            }
        }
    }
    conclude(context, &job, &mut report);
    Ok((report, afterwards))
}

fn say_once(context: &Context, note: &str) {
    if lock(&context.modules.said).insert(note.to_owned()) {
        context.events.send(Event::Note(note));
    }
}

/// Fetches the schemas for a module's mocks, unless an earlier scenario of it has.
pub(super) async fn fetch_mocks(context: &Context, job: &Job) -> Result<(), Error> {
    let Some(origin) =
        job.scenario.origin.as_ref().filter(|_| !lock(&context.modules.mocks).contains_key(&job.scenario.file))
    else {
        return Ok(());
    };
    let mut all = Vec::new();
    for mock in origin.surroundings().mocks {
        let schema = MockSchema::fetch(&mock, &context.tools, &context.host, &job.target.engine).await?;
        say_once(context, &format!("Mocking {}, with the schema of {}", mock.name, schema.label));
        all.push(Arc::new(schema));
    }
    lock(&context.modules.mocks).insert(job.scenario.file.clone(), all);
    Ok(())
}

impl Learned {
    pub fn mocks(&self, scenario: &Scenario) -> Vec<Arc<MockSchema>> {
        lock(&self.mocks).get(&scenario.file).cloned().unwrap_or_default()
    }
}

/// Plans each step from no state, since only the engine can work out which objects the module's expressions name.
async fn prepare(context: &Context, cluster: &Cluster, outline: &Job, origin: &dyn Origin) -> Result<Prepared, Fault> {
    origin.surroundings().notes.iter().for_each(|note| say_once(context, note));
    let job = &configured(outline, origin, &BTreeSet::new())?;
    if origin.relation() == Relation::Change && lock(&context.modules.failed).contains(&key(job, 0)) {
        return Ok(Prepared::Ended(JobReport::of(job.result(origin.without_base())).into()));
    }
    let mut run = ScenarioRun::new(context, cluster, job, Depth::Search(Driver::Engine), None).await?;
    let limit = context.settings.timeout;
    let plans = tokio::time::timeout(limit, context.interruptible(fresh_plans(&mut run.testbed, job, origin))).await;
    let plans = plans
        .unwrap_or_else(|_| Err(Fault::Timeout { limit, doing: "planning the module".to_owned(), seen: Vec::new() }));
    let (is_interrupted, mut result) = (matches!(plans, Err(Fault::Interrupted)), job.result(Ending::Finished));
    let reach = plans.as_ref().ok().and_then(|plans| origin.reach(plans));
    let expected = match plans {
        Ok(plans) => origin.expected_objects(&plans, &run.testbed.workspace.made_up(), &mut result),
        Err(fault) => {
            result.ending = Ending::CutShort(fault.to_string());
            None
        }
    };
    let mut report = JobReport::of(result);
    if expected.is_none() {
        (_, report.mask) = evidence::collect(&mut run, &report.result, Depth::Search(Driver::Engine), false).await?;
    }
    run.testbed.tear_down(job, false).await?;
    let mut missing = match expected {
        _ if is_interrupted => return Err(Fault::Interrupted),
        Some(ids) => ids,
        None => return Ok(Prepared::Ended(JobReport { origin: job.scenario.origin.clone(), ..report }.into())),
    };
    for id in missing.clone() {
        let scope = if id.is_namespace() { String::new() } else { format!("/namespaces/{}", id.namespace) };
        let url = format!("/api/v1{scope}/{}s/{}", id.kind.to_lowercase(), id.name);
        // A name that cannot be in an address is the module's mistake, which its apply will show.
        if !id.name.chars().chain(id.namespace.chars()).all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.'))
            || cluster.api.get(&url).await?.is_some()
        {
            missing.remove(&id);
        } else {
            let name = if id.is_namespace() { format!("the namespace {}", id.name) } else { id.to_string() };
            say_once(context, &format!("Creating {name}, which the module expects to exist"));
        }
    }
    Ok(Prepared::Ready(configured(job, origin, &missing)?, reach))
}

/// The same cell of the matrix with the scenario of `origin`.
fn configured(job: &Job, origin: &dyn Origin, expected: &BTreeSet<ObjectId>) -> Result<Job, Fault> {
    let scenario = origin.scenario(expected).map_err(|error| Fault::Scenario(error.to_string()))?;
    Ok(Job { scenario: Arc::new(scenario), ..job.clone() })
}

async fn fresh_plans(testbed: &mut Testbed<'_>, job: &Job, origin: &dyn Origin) -> Result<Vec<FreshPlan>, Fault> {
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
        let plan = fresh_plan(testbed, origin, index).await?;
        lock(known).insert(key, plan.clone());
        plans.push(plan);
    }
    Ok(plans)
}

async fn fresh_plan(testbed: &mut Testbed<'_>, origin: &dyn Origin, index: usize) -> Result<FreshPlan, Fault> {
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
            testbed
                .wire
                .send(
                    Actor::Setup,
                    Method::POST,
                    "/api/v1/namespaces",
                    JSON,
                    &ObjectId::of_namespace(name).empty_object(),
                )
                .await?;
        }
    };
    // A crash or a breach of the protocol is a finding, so the run has to meet it again.
    let is_finding = call.crash.is_some() || call.errors().any(Diagnostic::is_protocol_violation);
    let mut expected = origin.expected_by(index, &call.values, &testbed.workspace.types_with_unknowns()?);
    expected.used.extend(missed.iter().map(|name| ObjectId::of_namespace(name)));
    Ok(call.errors().next().filter(|_| !is_finding).cloned().map_or(Ok(expected), Err))
}

/// Gives a report its trial, and remembers a first step that could not be applied.
fn conclude(context: &Context, job: &Job, report: &mut JobReport) {
    let (Some(origin), JobReport { result, observed, evidence, fault, origin: of_report, .. }) =
        (&job.scenario.origin, report)
    else {
        return;
    };
    let has_failed = match observed.steps.first() {
        Some(first) => !first.applied(),
        None => matches!(fault, Some(Fault::Timeout { .. } | Fault::Scenario(_) | Fault::NotApplicable(_))),
    };
    if has_failed && origin.relation() == Relation::Base {
        lock(&context.modules.failed).insert(key(job, 0));
    }
    if matches!(result.outcome(), Outcome::Pass | Outcome::Skip) {
        evidence.clear();
    }
    *of_report = Some(origin.clone());
}
