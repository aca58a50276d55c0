//! One step of a module, applied from nothing and in parts as often as it takes.

use tfconform_core::error::Fault;
use tfconform_core::modules::foreign_kinds::ForeignKinds;
use tfconform_core::observation::Applied;
use tfconform_core::scenario::Expect;

use crate::engine::Mode;
use crate::run::fresh_create::FreshCreate;
use crate::run::stuck;
use crate::run::testbed::Testbed;

pub(super) struct Bench<'r, 'a> {
    pub testbed: &'r mut Testbed<'a>,
    pub create: FreshCreate,
    /// Those that are defined before each apply from nothing.
    pub foreign_kinds: ForeignKinds,
}

impl Bench<'_, '_> {
    pub async fn reset(&mut self) -> Result<(), Fault> {
        self.testbed.reset(&self.create).await?;
        self.testbed.define(&self.foreign_kinds).await
    }

    /// `None` if the apply cannot end by itself, as when it waits for pods that the cluster refuses.
    pub async fn apply(&mut self, mode: &Mode) -> Result<Option<Applied>, Fault> {
        let cluster = self.testbed.cluster;
        let wire = self.testbed.wire.clone();
        let limit = self.testbed.context.settings.timeout;
        let expect = Expect::default();
        wire.take_incidents();
        let ended = tokio::select! {
            ended = tokio::time::timeout(limit, self.testbed.apply_at_once(mode, &expect)) => ended.ok(),
            Some(_) = stuck::end_a_vain_wait(cluster, &wire) => None,
        };
        match ended {
            Some(Ok(applied)) if applied.last().crash.is_none() => Ok(Some(applied)),
            None | Some(Ok(_) | Err(Fault::Scenario(_) | Fault::PodsRefused { .. })) => {
                self.testbed.workspace.restart_providers();
                wire.end_call();
                Ok(None)
            }
            Some(Err(fault)) => Err(fault),
        }
    }
}
