//! Creates a configuration with each earlier provider, and plans its state with the one under test.

use tfconform_core::checks::optional::upgrade::Run;
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::scenario::Expect;

use super::lab::Lab;
use super::stage::Stage;

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    let Stage::Apart(create) = *stage else { return Ok(()) };
    let index = create.index;
    let job = lab.job;
    if job.upgrade_from.is_empty() {
        lab.could_not(index, Invariant::Upgrade, "--upgrade-from names no provider that this scenario uses");
    }
    for earlier in &job.upgrade_from {
        let mut old = create.clone();
        let same_name = old.environment.providers.iter_mut().filter(|it| it.spec.name == earlier.spec.name);
        for provider in same_name {
            *provider = earlier.clone();
        }
        let made = lab.testbed.create_afresh(&old).await?;
        if let Some(error) = made.call.failure_line() {
            let reason = format!("{} cannot apply step {}'s configuration: {error}", earlier.label, index + 1);
            lab.could_not(index, Invariant::Upgrade, &reason);
            continue;
        }
        lab.testbed.switch_to(create).await?;
        let plan = lab.testbed.plan_with_values(&Expect::default()).await?;
        let mut earlier_plan = None;
        if !plan.succeeded() || !plan.changes.is_empty() {
            lab.testbed.switch_to(&old).await?;
            earlier_plan = Some(lab.testbed.plan_with_values(&Expect::default()).await?);
        }
        let resources = made.resources.into_iter().filter(|it| !it.is_utility()).map(|it| it.address).collect();
        lab.experiments.record(index, Run { from: earlier.label.clone(), resources, plan, earlier_plan });
    }
    Ok(())
}
