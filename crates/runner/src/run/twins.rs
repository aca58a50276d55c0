//! Gives each step as many fresh twins as it takes to judge it.

use tfconform_core::checks::{self, needs};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::foreign::Edit;
use tfconform_core::observation::{Observations, Twin};

use super::fresh_create::FreshCreate;
use super::in_place::{self, Replacement};
use super::replaced::Replaced;
use super::step_environment::StepRecord;
use super::testbed::Testbed;
use super::{Depth, Driver};

pub(super) struct TwinMaker<'r, 'a> {
    pub testbed: &'r mut Testbed<'a>,
    pub observed: &'r mut Observations,
    pub records: &'r [StepRecord],
    pub depth: Depth,
}

impl TwinMaker<'_, '_> {
    pub async fn make_all(&mut self, doing: &mut String) -> Result<(), Fault> {
        let needs_twin: Vec<_> = self.observed.steps.iter().map(|step| step.applied() && !step.fresh).collect();
        let mut known: Vec<(FreshCreate, Twin)> = Vec::new();
        for create in FreshCreate::of_steps(self.testbed.scenario, &self.testbed.wire, self.observed, self.records) {
            let index = create.index;
            if !needs_twin[index..].contains(&true) {
                break;
            }
            *doing = format!("making the fresh create of step {}", index + 1);
            let imported_before =
                index.checked_sub(1).map_or(0, |earlier| self.records[earlier].environment.imported.len());
            let steps = &self.observed.steps[..=index];
            if create.environment.imported.len() > imported_before {
                self.record_imported_values(&create, imported_before).await?;
            } else if steps[..index].iter().all(|earlier| earlier.change.is_none()) {
                let edits = steps.iter().flat_map(|step| step.edits.clone()).collect();
                known.push((create.clone(), Twin { objects: steps[index].live.clone(), edits, requests: Vec::new() }));
            }
            if needs_twin[index] {
                let may_reuse = !self.testbed.context.settings.fresh_provider;
                let earlier = known.iter().rfind(|(other, _)| may_reuse && other.is_like(&create));
                let earlier = earlier.map(|(_, twin)| twin.clone());
                if self.depth == Depth::Search(Driver::Protocol) && !self.testbed.wire.has_borrowed() {
                    self.make_missing_part(&create, earlier).await?;
                } else {
                    self.make_enough(&create, earlier).await?;
                }
                known.extend(self.observed.steps[index].twins.last().map(|twin| (create, twin.clone())));
            }
        }
        Ok(())
    }

    /// Makes twins until the step can be judged: one that agrees with the live objects, or else two.
    async fn make_enough(&mut self, create: &FreshCreate, earlier: Option<Twin>) -> Result<(), Fault> {
        let (index, is_search) = (create.index, self.depth != Depth::Confirm);
        let replacements = self.replacements(index);
        self.observed.steps[index].twins.extend(earlier.clone());
        let is_enough = |maker: &Self| !needs::another_twin(maker.testbed.scenario, maker.observed, index);
        if earlier.is_some()
            && replacements.is_empty()
            && (is_enough(self) || (is_search && !self.testbed.wire.has_borrowed()))
        {
            return Ok(());
        }
        self.observed.steps[index].twins.clear();
        if earlier.is_some() {
            self.testbed.let_time_pass(&create.config).await;
        }
        let Some(twin) = self.make_one(create).await? else { return Ok(()) };
        let earlier = earlier.filter(|earlier| needs::twins_agree(self.observed, earlier, &twin));
        self.observed.steps[index].twins = earlier.into_iter().chain([twin]).collect();
        if self.observed.steps[index].twins.len() == 1 && !is_search && !is_enough(self) {
            // A difference from one twin is not judged, in case the second cannot be made.
            let first = self.observed.steps[index].twins.pop();
            self.testbed.let_time_pass(&create.config).await;
            let Some(second) = self.make_one(create).await? else { return Ok(()) };
            self.observed.steps[index].twins = first.into_iter().chain([second]).collect();
        }
        self.try_in_place(create, replacements).await
    }

    /// Puts one twin together, and creates only the resources of which there is no fresh create yet.
    ///
    /// The resources must not need one another, as those of the stand-in's searches do not.
    async fn make_missing_part(&mut self, create: &FreshCreate, earlier: Option<Twin>) -> Result<(), Fault> {
        let replacements = self.replacements(create.index);
        let twin = match earlier {
            Some(earlier) if replacements.is_empty() => earlier,
            Some(earlier) => self.testbed.reset(create).await.map(|_| earlier)?,
            None => {
                let Replaced { addresses, objects } =
                    Replaced::of(&self.observed.steps[create.index], &self.observed.writers);
                let rest = FreshCreate { config: create.config.without_resources(&addresses), ..create.clone() };
                let Some(mut twin) = self.make_one(&rest).await? else { return Ok(()) };
                twin.objects.extend(objects);
                twin
            }
        };
        self.observed.steps[create.index].twins = vec![twin];
        self.try_in_place(create, replacements).await
    }

    fn replacements(&self, index: usize) -> Vec<Replacement> {
        let step = &self.observed.steps[index];
        in_place::replacements(step, &checks::scope(self.observed))
    }

    async fn try_in_place(&mut self, create: &FreshCreate, replacements: Vec<Replacement>) -> Result<(), Fault> {
        for replacement in replacements {
            let answer = self.testbed.try_in_place(&replacement, create.environment.webhooks).await?;
            self.observed.steps[create.index].replacements.insert(replacement.id, answer);
        }
        Ok(())
    }

    /// An imported object has values that its maker chose. They count as someone else's edit in the later steps.
    async fn record_imported_values(&mut self, create: &FreshCreate, from: usize) -> Result<(), Fault> {
        let Some(twin) = self.make_one(create).await? else { return Ok(()) };
        let observed = &mut self.observed.steps[create.index];
        let edit = |id| Some(Edit { before: twin.objects.get(id)?.clone(), after: observed.live.get(id)?.clone() });
        observed.imported_values = create.environment.imported[from..].iter().filter_map(edit).collect();
        Ok(())
    }

    /// `None` if the configuration cannot be applied alone.
    async fn make_one(&mut self, create: &FreshCreate) -> Result<Option<Twin>, Fault> {
        let made = self.testbed.make_twin(create, &self.observed.steps[create.index].live).await?;
        self.testbed.note_writers(self.observed);
        let waive = &self.testbed.scenario.steps[create.index].waive;
        let is_waived = [Invariant::Removal, Invariant::Update].iter().all(|invariant| waive.contains_key(invariant));
        Ok(made.map_err(|call| self.observed.steps[create.index].failed_twin = (!is_waived).then_some(call)).ok())
    }
}
