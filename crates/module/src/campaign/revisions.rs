//! Goes from the earlier revision to the present one with the switches on.

use std::collections::BTreeSet;

use tfconform_core::error::Fault;
use tfconform_core::executor::{Executor, JobReport};
use tfconform_core::verdict::Outcome;
use tfconform_core::verdict::outcome::Ending;

use super::Campaign;
use super::sketch::Sketch;
use crate::switches::{Switch, Wiring};
use crate::verdict::MAKES_NOTHING;
use crate::{Trial, listed};

/// What one switch does to the earlier revision's plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    /// It takes nothing away, and either makes more or is a boolean set to true.
    On,
    /// It puts some resources in the place of others.
    Swap,
    /// A made-up value that makes nothing alone, as when it needs another switch.
    Idle,
    /// It has no plan alone, perhaps for the same reason.
    Refused,
    Off,
}

fn effect(switch: &Switch, base: &Sketch, with_it: &Sketch) -> Effect {
    let adds = !with_it.addresses.is_subset(&base.addresses);
    let removes = !base.addresses.is_subset(&with_it.addresses);
    let is_true = switch.is_true;
    match (adds, removes) {
        _ if with_it.code.is_some() => Effect::Off,
        _ if !with_it.call.succeeded() && is_true => Effect::Refused,
        _ if !with_it.call.succeeded() => Effect::Off,
        (true, true) => Effect::Swap,
        (_, false) if adds || is_true => Effect::On,
        (_, false) if switch.is_made_up => Effect::Idle,
        _ => Effect::Off,
    }
}

impl Campaign {
    /// One run with every switch on, and one for each that swaps resources. Their results become one.
    pub(super) async fn run_switches(&self, trial: &Trial, executor: &mut impl Executor) -> Result<JobReport, Fault> {
        let switches = Wiring::of(self.module.edition_at(trial, 0)).all(&trial.values(0));
        let singles: Vec<_> = switches.iter().map(|it| trial.with_switches(std::slice::from_ref(it))).collect();
        let points: Vec<_> = [trial].into_iter().chain(&singles).map(|trial| (trial, 0)).collect();
        let sketches = self.sketch(&points, executor).await?;
        let Some((base, sketches)) = sketches.split_first() else { return Ok(self.without_its_start(trial)) };
        let effects: Vec<_> = switches.iter().zip(sketches).map(|(it, sketch)| effect(it, base, sketch)).collect();
        let with = |wanted: &[Effect]| {
            let chosen = switches.iter().zip(&effects).filter(|(_, effect)| wanted.contains(effect));
            trial.with_switches(&chosen.map(|(switch, _)| switch.clone()).collect::<Vec<_>>())
        };

        let mut reports = Vec::new();
        let mut together = vec![
            with(&[Effect::On, Effect::Idle, Effect::Refused]),
            with(&[Effect::On, Effect::Idle]),
            with(&[Effect::On]),
        ];
        together.dedup_by(|one, other| one.switches == other.switches);
        let mut has_run_together = false;
        for all in together.iter().filter(|all| !all.switches.is_empty()) {
            let [sketch] = &self.sketch(&[(all, 0)], executor).await?[..] else { continue };
            if sketch.can_be_applied() && (sketch.is_opaque || !sketch.is_like(base)) {
                let report = self.plan_and_run(all, executor).await?;
                has_run_together = report.result.outcome() != Outcome::Skip;
                reports.push((all, report));
            }
            if has_run_together {
                break;
            }
        }
        let covered = match reports.last().filter(|_| has_run_together).map(|(all, _)| *all) {
            Some(all) => self.sketch(&[(all, 0)], executor).await?.pop(),
            None => None,
        };
        for ((single, sketch), effect) in singles.iter().zip(sketches).zip(&effects) {
            let has_more = match &covered {
                Some(all) => !sketch.addresses.is_subset(&all.addresses),
                None => !sketch.is_like(base) && reports.iter().all(|(done, _)| done.steps != single.steps),
            };
            if matches!(effect, Effect::On | Effect::Swap) && has_more {
                reports.push((single, self.plan_and_run(single, executor).await?));
            }
        }
        Ok(merged(reports).unwrap_or_else(|| match base.call.succeeded() {
            true if base.blocks.is_empty() => self.ended(trial, Ending::NotApplicable(MAKES_NOTHING.into())),
            true => self.without_effect(trial),
            false => self.without_its_start(trial),
        }))
    }
}

/// The most serious of the reports, with the findings and the objects of all.
fn merged(mut reports: Vec<(&Trial, JobReport)>) -> Option<JobReport> {
    for (trial, report) in &mut reports {
        let note = format!("It is so with {} switched on.", listed(&trial.switches));
        report.result.findings.iter_mut().for_each(|finding| finding.notes.push(note.clone()));
    }
    let order = [Outcome::Fail, Outcome::Error, Outcome::Pass, Outcome::Skip];
    reports.sort_by_key(|(_, report)| order.iter().position(|it| *it == report.result.outcome()));
    let mut reports = reports.into_iter().map(|(_, report)| report);
    let mut whole = reports.next()?;
    for JobReport { result, mask, .. } in reports {
        whole.mask.absorb(mask);
        whole.result.findings.extend(result.findings);
        whole.result.objects.extend(result.objects);
        whole.result.excused.extend(result.excused);
        if let (Some(all), Some(own)) = (&mut whole.result.exercised, result.exercised) {
            all.stand_ins.extend(own.stand_ins);
        }
    }
    let (mut signatures, mut objects) = (BTreeSet::new(), BTreeSet::new());
    whole.result.findings.retain(|finding| signatures.insert(finding.signature()));
    whole.result.objects.sort_by_key(|row| row.fate);
    whole.result.objects.retain(|row| objects.insert((row.object.clone(), row.resource.clone())));
    Some(whole)
}
