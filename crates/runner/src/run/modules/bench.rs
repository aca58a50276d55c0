//! One step of a module, applied from nothing and in parts as often as it takes.

use std::collections::BTreeSet;

use http::Method;
use tfconform_core::add_ons::foreign_kinds::{ForeignKinds, plural};
use tfconform_core::error::Fault;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::Applied;
use tfconform_core::scenario::Expect;

use crate::cluster::api::JSON;
use crate::engine::Mode;
use crate::run::fresh_create::FreshCreate;
use crate::run::stuck;
use crate::run::testbed::Testbed;
use crate::wire::Actor;

pub(super) struct Bench<'r, 'a> {
    pub testbed: &'r mut Testbed<'a>,
    pub create: FreshCreate,
    /// What is there before each apply from nothing, since the module has stalled without it.
    pub lent: Supplies,
    /// What the module has turned out to make itself, and is not lent again.
    pub own: Supplies,
}

#[derive(Clone, Default)]
pub(super) struct Supplies {
    pub kinds: ForeignKinds,
    /// Namespaces, config maps and secrets, with nothing in them.
    pub objects: BTreeSet<ObjectId>,
}

impl Bench<'_, '_> {
    pub async fn reset(&mut self) -> Result<(), Fault> {
        self.testbed.reset(&self.create).await?;
        self.testbed.define(&self.lent.kinds).await?;
        self.create_what_is_lent().await
    }

    /// Creates those of the lent objects that are not there.
    pub async fn create_what_is_lent(&self) -> Result<(), Fault> {
        let there = self.testbed.wire.made_by(Actor::Setup);
        let mut absent: Vec<_> = self.lent.objects.difference(&there).collect();
        absent.sort_by_key(|id| !id.is_namespace());
        for id in absent {
            let collection = collection_of(id);
            let reply =
                self.testbed.wire.send(Actor::Setup, Method::POST, &collection, JSON, &id.empty_object()).await?;
            reply.accepted().map_err(|cause| Fault::Scenario(format!("cannot create {id}: {cause}")))?;
        }
        Ok(())
    }

    /// Whether an object of the core group is absent, and the server would take it.
    pub async fn can_create(&self, id: &ObjectId) -> Result<bool, Fault> {
        let reply =
            self.testbed.cluster.api.post(&format!("{}?dryRun=All", collection_of(id)), &id.empty_object()).await?;
        Ok(reply.status.is_success())
    }

    /// Applies each stage in turn. Returns whether all of them succeeded.
    pub async fn apply_stages(&mut self, stages: Vec<Vec<String>>) -> Result<bool, Fault> {
        for stage in stages {
            if !self.apply(&Mode::Targeted(stage)).await?.is_some_and(|applied| applied.succeeded()) {
                return Ok(false);
            }
        }
        Ok(true)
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

fn collection_of(id: &ObjectId) -> String {
    let scope = if id.is_namespace() { String::new() } else { format!("/namespaces/{}", id.namespace) };
    format!("/api/v1{scope}/{}", plural(&id.kind))
}
