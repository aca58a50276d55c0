//! Makes the experiments of the optional checks, after the scenario itself has run. They judge nothing.
//!
//! They work on a fresh create of each of the scenario's configurations, with the providers under test and with no
//! webhook in force. Each check has a file with one function, `run`, which is called at every [`Stage`].

mod baseline;
mod experiment;
mod lab;
mod live_changes;
mod replay;
mod stage;
mod vanished;

use std::time::Duration;

use tfconform_core::checks::optional::Needs;
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::excuse::Unchecked;
use tokio::time::timeout;

use baseline::Baseline;
pub(super) use lab::Lab;
use stage::{Stage, Task};

macro_rules! optional_checks {
    ($($name:ident in $file:ident;)+) => {
        $(mod $file;)+

        async fn run_check(check: Invariant, lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
            match check {
                $(Invariant::$name => Box::pin($file::run(lab, stage)).await,)+
                _ => Ok(()),
            }
        }
    };
}

tfconform_core::with_optional_checks!(optional_checks);

pub(super) async fn run_all(lab: &mut Lab<'_, '_>) -> Result<(), Fault> {
    if lab.observed.checks.is_empty() {
        return Ok(());
    }
    lab.testbed.cluster.check_health().await?;
    lab.observed.are_steps_sound = true;
    for index in 0..lab.observed.steps.len() {
        // A step's `fault` turns on `recovery` for that fault alone, so it need not be among those that were asked for.
        let checks: Vec<_> = lab.observed.checks.iter().collect();
        run_checks(&checks, lab, Stage::Step(index)).await?;
    }
    if lab.asked.is_empty() {
        return Ok(());
    }
    let creates = stage::creates(lab);
    if creates.is_empty() && lab.observed.steps.iter().all(|step| step.stall.is_none()) {
        // If the scenario expects the error, then no provider would have got further.
        let is_inherent = lab.testbed.scenario.steps.iter().any(|step| step.expect.error.is_some());
        for check in lab.asked.iter() {
            let unchecked = Unchecked::new(check, None, "no step's configuration was applied");
            lab.experiments.miss(0, Unchecked { is_inherent, ..unchecked });
        }
    }
    let tasks = stage::tasks(lab, &creates);
    if !checks_on_a_baseline(lab).is_empty() {
        let mut open: Vec<_> = tasks.iter().filter(|task| task.is_new || task.next.is_some() || task.is_last).collect();
        // The scenario's last twin is still there, so its configuration comes first. A first create is made anyway.
        if let Some(twin) = lab.testbed.live_twin.take()
            && lab.takes_short_cuts()
            && let Some(task) = open.pop_if(|task| task.create.is_like(&twin.create) && !remakes(lab, task))
        {
            let baseline = lab.baseline(task.create, twin.resources, twin.requests).await?;
            run_task(lab, task, Some(baseline)).await?;
        }
        for task in open {
            run_task(lab, task, None).await?;
        }
    }
    for task in tasks.iter().filter(|task| task.is_new) {
        run_stage(lab, Stage::Apart(task.create)).await?;
    }
    run_stage(lab, Stage::End).await
}

/// Whether an experiment will create the configuration, and so leave a baseline.
fn remakes(lab: &Lab<'_, '_>, task: &Task<'_>) -> bool {
    task.is_first && lab.asked.includes(Invariant::Recovery)
}

fn checks_on_a_baseline(lab: &Lab<'_, '_>) -> Vec<Invariant> {
    let needs = |check: &Invariant| check.about().map(|about| about.needs);
    lab.asked.iter().filter(|check| !matches!(needs(check), Some(Needs::EarlierProvider | Needs::Steps))).collect()
}

async fn run_task(lab: &mut Lab<'_, '_>, task: &Task<'_>, mut made: Option<Baseline>) -> Result<(), Fault> {
    let index = task.create.index;
    if made.is_none() {
        run_stage(lab, Stage::BeforeCreate(task, &mut made)).await?;
    }
    let made = match made {
        Some(baseline) => Ok(baseline),
        None => {
            let limit = lab.testbed.context.settings.timeout;
            let doing = format!("creating step {}'s configuration for the optional checks", index + 1);
            timeout(limit, lab.create(task.create)).await.map_err(|_| out_of_time(limit, doing))??
        }
    };
    let mut baseline = match made {
        Ok(baseline) => baseline,
        Err(error) => {
            let reason = format!("step {}'s configuration cannot be applied alone: {error}", index + 1);
            for check in checks_on_a_baseline(lab) {
                lab.could_not(index, check, &reason);
            }
            return Ok(());
        }
    };
    if task.is_new {
        run_stage(lab, Stage::Created(task, &mut baseline)).await?;
    }
    run_stage(lab, Stage::Update(task, &mut baseline)).await?;
    run_stage(lab, Stage::Delete(task, &mut baseline)).await?;
    if task.is_new {
        run_stage(lab, Stage::Empty(task.create)).await?;
    }
    Ok(())
}

async fn run_stage(lab: &mut Lab<'_, '_>, stage: Stage<'_>) -> Result<(), Fault> {
    let checks: Vec<_> = lab.asked.iter().collect();
    run_checks(&checks, lab, stage).await
}

/// Each check has the scenario's time limit again at each stage.
async fn run_checks(checks: &[Invariant], lab: &mut Lab<'_, '_>, mut stage: Stage<'_>) -> Result<(), Fault> {
    let limit = lab.testbed.context.settings.timeout;
    for check in checks {
        lab.check = Some(*check);
        let ended = timeout(limit, run_check(*check, lab, &mut stage)).await;
        ended.map_err(|_| out_of_time(limit, format!("making the experiments of `{check}`")))??;
    }
    lab.check = None;
    Ok(())
}

fn out_of_time(limit: Duration, doing: String) -> Fault {
    Fault::Timeout { limit, doing, seen: Vec::new() }
}
