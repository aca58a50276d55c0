//! Takes two builds of a provider through the same configurations, one after the other, and records what each does.

use std::collections::BTreeMap;

use tfconform_core::checks::optional::{Created, data_source};
use tfconform_core::error::Fault;
use tfconform_core::hcl::{Address, Config};
use tfconform_core::invariant::Invariant;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Applied, Behaviour, Call, Occasion, Probes, Record, Snapshot};
use tfconform_core::scenario::Expect;

use super::attempt::{Afterwards, serve_a_wait};
use super::testbed::{Spare, Testbed};
use super::{Context, Depth, Job, stuck};
use crate::cluster::Cluster;
use crate::engine::{Mode, SavedPlan, State};
use crate::wire::{Clearing, Injection};

/// `jobs` are the old build's and the new one's. Their scenarios differ at most in the syntax of their configurations.
pub(super) async fn both(
    context: &Context,
    cluster: &Cluster,
    jobs: [&Job; 2],
    probes: &Probes,
    depth: Depth,
    spare: Option<Box<Spare>>,
) -> (Result<[Behaviour; 2], Fault>, Afterwards) {
    let mut testbed = match Testbed::new(context, cluster, jobs[0], depth.driver(), spare.map(|spare| *spare)).await {
        Ok(testbed) => testbed,
        Err(fault) => return (Err(fault), Afterwards::Discard),
    };
    testbed.workspace.park_providers();
    testbed.prepare_for(depth);
    let observed = context.interruptible(one_after_the_other(&mut testbed, jobs, probes)).await;
    let health = context.interruptible(cluster.check_health()).await;
    if let Err(fault) = health {
        return (Err(fault), Afterwards::Discard);
    }
    let has_ended = observed.as_ref().is_ok_and(|both| both.iter().all(|it| it.fault.is_none()));
    match context.interruptible(testbed.tear_down(jobs[0], has_ended)).await {
        Ok(spare) => (observed, Afterwards::Reuse(spare.map(Box::new))),
        Err(_) => (observed, Afterwards::Discard),
    }
}

async fn one_after_the_other(
    testbed: &mut Testbed<'_>,
    [old, new]: [&Job; 2],
    probes: &Probes,
) -> Result<[Behaviour; 2], Fault> {
    let of_old = Observer::new(testbed, old, Some(new), probes).observe().await?;
    // There is nothing to compare with, or the caller has to split the resources first.
    if of_old.fault.is_some() || (of_old.is_unattributable() && probes.has_independent_resources) {
        return Ok([of_old, Behaviour::default()]);
    }
    testbed.wire.clear(Clearing::ForTwin(&[])).await?;
    let of_new = Observer::new(testbed, new, None, probes).observe().await?;
    Ok([of_old, of_new])
}

struct Observer<'r, 'a> {
    testbed: &'r mut Testbed<'a>,
    job: &'r Job,
    /// The build that is to take over this one's state.
    heir: Option<&'r Job>,
    probes: &'r Probes,
    /// The resources that have failed, and take no further part.
    failed: Vec<String>,
    /// Whether the provider has died, or has reported an error that names no resource.
    is_over: bool,
    records: Vec<Record>,
}

impl<'r, 'a> Observer<'r, 'a> {
    fn new(testbed: &'r mut Testbed<'a>, job: &'r Job, heir: Option<&'r Job>, probes: &'r Probes) -> Self {
        Self { testbed, job, heir, probes, failed: Vec::new(), is_over: false, records: Vec::new() }
    }

    async fn observe(mut self) -> Result<Behaviour, Fault> {
        let cluster = self.testbed.cluster;
        let wire = self.testbed.wire.clone();
        let limit = self.testbed.context.settings.timeout;
        let late = || Fault::Timeout { limit, doing: "comparing the builds".to_owned(), seen: Vec::new() };
        let ended = tokio::select! {
            ended = tokio::time::timeout(limit, self.run()) => ended.unwrap_or_else(|_| Err(late())),
            fault = cluster.died() => Err(fault),
            fault = serve_a_wait(cluster, &wire) => Err(fault),
            fault = stuck::end_a_long_wait(&wire) => Err(fault),
        };
        wire.inject(Injection::None);
        let fault = match ended {
            Ok(()) => None,
            Err(fault @ (Fault::Timeout { .. } | Fault::PodsRefused { .. } | Fault::Scenario(_))) => Some(fault),
            Err(fault) => return Err(fault),
        };
        Ok(Behaviour { records: self.records, writers: wire.writers(), fault })
    }

    fn asks_for(&self, check: Invariant) -> bool {
        self.probes.checks.includes(check) && !self.is_over
    }

    async fn run(&mut self) -> Result<(), Fault> {
        self.testbed.workspace.use_providers(&self.job.target.providers);
        self.testbed.workspace.set_state(&State::default())?;
        self.testbed.create_fixtures(&[]).await?;
        let steps = self.job.scenario.steps.len();
        let mut created = State::default();
        for step in 0..steps {
            self.take_step(step).await?;
            if step == 0 {
                created = self.testbed.workspace.state()?;
            }
            if self.is_over {
                return Ok(());
            }
        }
        if !self.probes.destroys {
            return Ok(());
        }
        let last = steps.saturating_sub(1);
        if self.asks_for(Invariant::Recovery) {
            self.apply_with_failing_writes(last, &Mode::Destroy, Occasion::FailedDestroy).await?;
        }
        self.apply(last, &Mode::Destroy, Occasion::Destroy).await?;
        if self.asks_for(Invariant::Drift) {
            // What is left is someone else's, which the resources only edit.
            let written: Vec<ObjectId> = self.testbed.wire.writers().into_keys().collect();
            self.testbed.wire.clear(Clearing::Only(&written)).await?;
            self.plan_from(&created, 0, 0, Occasion::Deleted).await?;
        }
        Ok(())
    }

    async fn take_step(&mut self, step: usize) -> Result<(), Fault> {
        let before = self.testbed.workspace.state()?;
        self.configure(self.job, step).await?;
        // The first create and the first update stand for the others.
        if step < 2 && self.asks_for(Invariant::Recovery) {
            self.apply_with_failing_writes(step, &Mode::Normal, Occasion::FailedApply).await?;
        }
        let live = self.apply(step, &Mode::Normal, Occasion::Apply).await?;
        if step == 0 {
            self.hand_over().await?;
            if self.asks_for(Invariant::Import) {
                self.import().await?;
            }
            if self.asks_for(Invariant::Recovery) {
                self.refresh_with_failing_reads().await?;
            }
        } else if self.asks_for(Invariant::Drift) {
            self.plan_from(&before, step - 1, step, Occasion::Drift).await?;
        }
        if self.asks_for(Invariant::DataSource) {
            self.read_data_sources(step, live).await?;
        }
        // It comes last, since the stand-in for the engine takes what it reads for the next step's refresh.
        if !self.is_over {
            let (plan, _) = self.plan_without_failures(step, &Mode::Normal).await?;
            self.records.push(Record::new(step, Occasion::Replan, plan));
        }
        Ok(())
    }

    fn config(&self, job: &Job, step: usize) -> Config {
        job.scenario.steps[step].config.without_resources(&self.failed)
    }

    async fn configure(&mut self, job: &Job, step: usize) -> Result<(), Fault> {
        let config = self.config(job, step);
        self.testbed.workspace.configure(&config).await
    }

    fn restore(&mut self, state: &State) -> Result<(), Fault> {
        match self.failed.is_empty() {
            true => self.testbed.workspace.set_state(state),
            false => self.testbed.workspace.set_state(&state.without(&self.failed)),
        }
    }

    /// Takes the resources that a call failed for out of the configuration and the state.
    async fn leave_out_failures(&mut self, step: usize, call: &Call) -> Result<(), Fault> {
        if call.succeeded() {
            return Ok(());
        }
        let mut failed = call.failed_resources();
        failed.retain(|address| !self.failed.contains(address));
        if call.crash.is_some() || failed.is_empty() || !self.probes.has_independent_resources {
            self.is_over = true;
            return Ok(());
        }
        self.failed.extend(failed);
        self.is_over = self.config(self.job, step).resources().is_empty();
        let state = self.testbed.workspace.state()?;
        self.restore(&state)?;
        self.configure(self.job, step).await
    }

    async fn plan(&mut self, mode: &Mode) -> Result<(Call, SavedPlan), Fault> {
        let (mut plan, saved) = self.testbed.plan_for(mode, "observed", &Expect::default()).await?;
        // The stand-in goes on with the other resources after an error, and the engine saves no plan.
        if !plan.changes.is_empty() && (plan.succeeded() || !self.testbed.workspace.has_engine()) {
            self.testbed.workspace.show(&saved, &mut plan).await?;
        }
        Ok((plan, saved))
    }

    /// Plans until no resource is left that fails. The call has the errors of those that did.
    async fn plan_without_failures(&mut self, step: usize, mode: &Mode) -> Result<(Call, SavedPlan), Fault> {
        let mut errors = Vec::new();
        loop {
            let (mut plan, saved) = self.plan(mode).await?;
            self.leave_out_failures(step, &plan).await?;
            if plan.succeeded() || self.is_over {
                plan.diagnostics.append(&mut errors);
                return Ok((plan, saved));
            }
            errors.append(&mut plan.diagnostics);
        }
    }

    /// Returns the objects afterwards.
    async fn apply(&mut self, step: usize, mode: &Mode, occasion: Occasion) -> Result<Snapshot, Fault> {
        if self.is_over {
            return Ok(Snapshot::new());
        }
        self.testbed.wire.take_requests();
        let (plan, saved) = self.plan_without_failures(step, mode).await?;
        let mut record = Record::new(step, occasion, plan);
        if !self.is_over {
            let apply = self.testbed.apply(&saved, &Expect::default()).await?;
            self.note_outcome(&mut record)?;
            record.live = self.testbed.wire.snapshot().await?;
            self.leave_out_failures(step, &apply).await?;
            record.apply = Some(apply);
        }
        let live = record.live.clone();
        self.records.push(record);
        Ok(live)
    }

    fn note_outcome(&self, record: &mut Record) -> Result<(), Fault> {
        let state = self.testbed.workspace.state()?;
        record.requests = self.testbed.wire.take_requests();
        record.state.extend(state.data_sources());
        for address in state.addresses() {
            if let Some(attributes) = state.attributes(&address) {
                record.state.insert(address, attributes.clone());
            }
        }
        Ok(())
    }

    /// Keeps the record of a call that changed nothing for good, and goes back to the state and the step before it.
    async fn end_probe(&mut self, record: Record, state: &State) -> Result<(), Fault> {
        self.is_over |= record.calls().any(|call| call.crash.is_some());
        self.configure(self.job, record.step).await?;
        self.records.push(record);
        self.restore(state)
    }

    /// Plans what is configured now, and then goes back to `state`.
    async fn probe_with_a_plan(&mut self, step: usize, occasion: Occasion, state: &State) -> Result<(), Fault> {
        let (plan, _) = self.plan(&Mode::Normal).await?;
        let is_blocked = !plan.succeeded() && self.testbed.workspace.has_engine();
        self.end_probe(Record { is_blocked, ..Record::new(step, occasion, plan) }, state).await
    }

    /// Applies what is configured now, and then goes back to `state`.
    async fn probe_with_an_apply(
        &mut self,
        step: usize,
        mode: &Mode,
        occasion: Occasion,
        state: &State,
    ) -> Result<(), Fault> {
        self.testbed.wire.take_requests();
        let Applied { plan, apply } = self.testbed.apply_at_once(mode, &Expect::default()).await?;
        self.testbed.wire.inject(Injection::None);
        let mut record = Record { is_blocked: apply.is_none(), apply, ..Record::new(step, occasion, plan) };
        self.note_outcome(&mut record)?;
        self.end_probe(record, state).await
    }

    /// Plans the configuration of the step `configured` with an earlier state, and records that for `step`.
    async fn plan_from(
        &mut self,
        earlier: &State,
        configured: usize,
        step: usize,
        occasion: Occasion,
    ) -> Result<(), Fault> {
        let state = self.testbed.workspace.state()?;
        self.restore(earlier)?;
        self.configure(self.job, configured).await?;
        self.probe_with_a_plan(step, occasion, &state).await
    }

    async fn apply_with_failing_writes(&mut self, step: usize, mode: &Mode, occasion: Occasion) -> Result<(), Fault> {
        let state = self.testbed.workspace.state()?;
        self.testbed.wire.inject(Injection::each_once(false));
        self.probe_with_an_apply(step, mode, occasion, &state).await?;
        // A create that fails may leave something that is in the way of the next.
        if state.is_empty() {
            self.testbed.wire.clear(Clearing::ForTwin(&[])).await?;
            self.testbed.create_fixtures(&[]).await?;
        }
        Ok(())
    }

    async fn refresh_with_failing_reads(&mut self) -> Result<(), Fault> {
        let state = self.testbed.workspace.state()?;
        self.testbed.wire.inject(Injection::each_once(true));
        self.probe_with_an_apply(0, &Mode::RefreshOnly, Occasion::FailedRefresh, &state).await?;
        // A provider that is kept running may have cached the error of a list, such as that of the definitions.
        let requests = self.records.last().map_or(&[][..], |record| &record.requests);
        if requests.iter().any(|request| request.injected && request.object.is_none()) {
            self.testbed.workspace.restart_providers();
        }
        Ok(())
    }

    async fn hand_over(&mut self) -> Result<(), Fault> {
        let Some(heir) = self.heir else { return Ok(()) };
        if !self.probes.hands_over || self.is_over {
            return Ok(());
        }
        let state = self.testbed.workspace.state()?;
        self.testbed.workspace.use_providers(&heir.target.providers);
        self.configure(heir, 0).await?;
        self.probe_with_a_plan(0, Occasion::Handover, &state).await?;
        self.testbed.workspace.use_providers(&self.job.target.providers);
        // If a provider has died, it was the heir.
        self.is_over = false;
        Ok(())
    }

    async fn import(&mut self) -> Result<(), Fault> {
        let rules = &self.testbed.context.settings.rules;
        let state = self.testbed.workspace.state()?;
        let mut ids = BTreeMap::new();
        for address in state.addresses() {
            if let Some(Address { resource_type, .. }) = Address::parse(&address)
                && rules.not_claimed(Invariant::Import, &resource_type).is_none()
                && let Some(id) = state.attributes(&address).and_then(|it| rules.import_id(&resource_type, it))
            {
                ids.insert(address, id);
            }
        }
        if ids.is_empty() {
            return Ok(());
        }
        let imported: Vec<String> = ids.keys().cloned().collect();
        self.testbed.workspace.set_state(&state.without(&imported))?;
        self.testbed.workspace.set_imports(ids)?;
        self.probe_with_a_plan(0, Occasion::Import, &state).await?;
        self.testbed.workspace.set_imports(BTreeMap::new())
    }

    async fn read_data_sources(&mut self, step: usize, objects: Snapshot) -> Result<(), Fault> {
        let state = self.testbed.workspace.state()?;
        let rules = self.testbed.context.settings.rules.clone();
        let writers = self.testbed.wire.writers();
        let mut owners = state.owners(&objects);
        // An object of a resource that has failed may look like another resource's.
        owners.retain(|id, _| writers.contains_key(id) && objects.get(id).is_some_and(|it| state.holds(it)));
        let created = Created { rules, objects, owners, ..Created::default() };
        let readers = data_source::readers(&created, |name| self.testbed.workspace.has_data_source(name));
        if readers.is_empty() {
            return Ok(());
        }
        let hcl: String = readers.iter().map(|reader| reader.hcl.as_str()).collect();
        // Without the resources, the refresh reads nothing else.
        let config = self.config(self.job, step);
        self.testbed.workspace.configure(&config.without_resources(&config.resources()).without_history()).await?;
        self.testbed.workspace.set_state(&State::default())?;
        self.testbed.workspace.set_readers(&hcl)?;
        self.probe_with_an_apply(step, &Mode::RefreshOnly, Occasion::DataSource, &state).await?;
        self.testbed.workspace.set_readers("")
    }
}
