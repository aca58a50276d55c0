//! Carries out one step, and records what is to be seen after it.

use super::stage::{Moment, Stage};
use crate::engine::Applied;
use crate::error::Fault;
use crate::invariants::{self, expect};
use crate::object::ObjectId;
use crate::observation::{Call, StepSeen};
use crate::scenario::{Action, Expect, PlanKind, Step};
use crate::sync::Patience;
use crate::tools::ProviderSpec;
use crate::wire::Actor;
use crate::wire::admission::Answering;

/// How long controllers get to bring about what `expect.live` asks for.
const SETTLE_SECONDS: u64 = 5;

impl Stage<'_> {
    pub async fn step(&mut self, step: &Step) -> Result<StepSeen, Fault> {
        let first = || Moment { providers: self.job.target.providers.clone(), ..Moment::default() };
        let mut moment = Moment { plan: None, disturbed: None, ..self.moments.last().cloned().unwrap_or_else(first) };
        let before = match self.seen.steps.last() {
            Some(last) => last.live.clone(),
            None => self.wire.snapshot().await?,
        };
        let mut seen = StepSeen { before, fresh: self.workspace.state()?.is_empty(), ..StepSeen::default() };
        let Expect { plan, error, warning, .. } = &step.expect;
        let asks = plan.is_some() || error.is_some() || warning.is_some();
        let configured = self.seen.steps.iter().any(|seen| seen.plan.is_some() || seen.change.is_some());

        let mut plans = 1;
        match &step.action {
            Action::Apply | Action::Import { .. } => self.workspace.configure(&step.config).await?,
            Action::Replan(count) => plans = *count,
            Action::Webhook(_) => {
                if moment.webhooks == 0 {
                    self.wire.serve(self.scenario().webhooks(), self.cluster.callback()).await?;
                }
                moment.webhooks += 1;
                plans = usize::from(asks);
            }
            Action::Patch(..) | Action::Delete(_) => {
                self.enforce(moment.webhooks, Answering::Mutations);
                let hit = self.disturb(&step.action).await?;
                moment.disturbed = hit.filter(|id| !self.wire.made_by(Actor::Provider).contains(id));
                plans = usize::from(configured);
            }
            Action::Provider(spec) => {
                self.switch(&mut moment, spec.as_ref());
                plans = usize::from(!seen.fresh || asks);
            }
        }
        self.enforce(moment.webhooks, Answering::All);
        self.workspace.use_providers(&moment.providers)?;
        match &step.action {
            Action::Apply => self.apply(step, &mut seen, &mut moment).await?,
            Action::Import { to, id } => {
                let call = self.engine().import(to, id).await?;
                seen.change = Some(self.vet(call, &step.expect).await?);
            }
            _ => {}
        }
        while seen.replans.len() < plans && seen.calls().all(Call::succeeded) {
            seen.replans.push(self.replan(&step.expect).await?);
        }
        self.observe(step, &mut seen, &mut moment).await?;
        moment.log = self.workspace.take_log();
        self.moments.push(moment);
        Ok(seen)
    }

    fn switch(&self, moment: &mut Moment, spec: Option<&ProviderSpec>) {
        match self.job.switches.iter().find(|provider| Some(&provider.spec) == spec) {
            Some(new) => moment
                .providers
                .iter_mut()
                .filter(|old| old.spec.name == new.spec.name)
                .for_each(|old| *old = new.clone()),
            None => moment.providers.clone_from(&self.job.target.providers),
        }
    }

    async fn apply(&mut self, step: &Step, seen: &mut StepSeen, moment: &mut Moment) -> Result<(), Fault> {
        // With no state nothing can be replaced, so no one needs to look at the plan before it is applied.
        if seen.fresh && !self.context.settings.fresh_provider {
            let Applied { plan, apply } = self.engine().apply_at_once(&[]).await?;
            match apply {
                Some(apply) => (seen.change, seen.plan) = (Some(self.vet(apply, &step.expect).await?), Some(plan)),
                None => seen.plan = Some(self.vet(plan, &step.expect).await?),
            }
            return Ok(());
        }
        let name = format!("step-{}", self.moments.len() + 1);
        let (plan, saved) = self.engine().plan(&name).await?;
        let mut plan = self.vet(plan, &step.expect).await?;
        if plan.succeeded() {
            if plan.kind() == PlanKind::Replace {
                plan.values = self.engine().show(&saved).await?;
            }
            let call = self.engine().apply(&saved).await?;
            seen.change = Some(self.vet(call, &step.expect).await?);
            moment.plan = Some(saved);
        }
        seen.plan = Some(plan);
        Ok(())
    }

    async fn replan(&mut self, expect: &Expect) -> Result<Call, Fault> {
        let (plan, saved) = self.engine().plan("replan").await?;
        let mut plan = self.vet(plan, expect).await?;
        if plan.succeeded() && !plan.changes.is_empty() {
            plan.values = self.engine().show(&saved).await?;
        }
        Ok(plan)
    }

    async fn observe(&mut self, step: &Step, seen: &mut StepSeen, moment: &mut Moment) -> Result<(), Fault> {
        let wanted = if invariants::ends_scenario(step, seen) { &[] } else { &step.expect.live[..] };
        let mut urls = Vec::new();
        for live in wanted {
            urls.push(self.cluster.api.locate(&live.object).await?);
        }
        let mut patience = Patience::seconds(SETTLE_SECONDS);
        loop {
            seen.asked = futures::future::try_join_all(urls.iter().map(|url| self.cluster.api.get(url))).await?;
            if expect::live(wanted, &seen.asked, 0).is_empty() || !patience.wait().await {
                break;
            }
        }
        seen.live = self.wire.snapshot().await?;
        seen.requests = self.wire.take_requests();
        self.edits.extend(self.wire.admission().into_iter().flat_map(|admission| admission.take_edits()));
        seen.edits.clone_from(&self.edits);
        self.seen.touched = self.wire.touched();

        let state = self.workspace.state()?;
        state.sensitive.iter().for_each(|secret| self.mask.learn(secret));
        if matches!(step.action, Action::Import { .. }) || step.config.has_imports() {
            let held =
                |id: &_| seen.live.get(id).is_some_and(|object| state.holds(object)) && !moment.imported.contains(id);
            let imported: Vec<_> = self.wire.made_by(Actor::Setup).into_iter().filter(held).collect();
            moment.imported.extend(imported);
        }
        seen.owners = state.owners(&seen.live);
        let managed =
            |id: &_| self.seen.touched.contains(&ObjectId::stable(&seen.live[id])) || moment.imported.contains(id);
        seen.owners.retain(|id, _| managed(id));
        Ok(())
    }
}
