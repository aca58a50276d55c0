//! Defines the kinds that a module's plan or apply failed over, where nobody else does.

use http::Method;
use serde_json::json;
use tfconform_core::add_ons::foreign_kinds::ForeignKinds;
use tfconform_core::error::Fault;
use tfconform_core::object::{items, text};
use tfconform_core::observation::Call;

use crate::cluster::api::{JSON, MERGE_PATCH};
use crate::run::testbed::Testbed;
use crate::wire::Actor;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/// The API server registers the group of each custom resource definition with this label.
const OTHER_GROUPS: &str =
    "/apis/apiregistration.k8s.io/v1/apiservices?labelSelector=kube-aggregator.kubernetes.io/automanaged!=true";

impl Testbed<'_> {
    /// Adds to `defined` what these calls lacked, and defines it. Returns whether there was any such thing.
    ///
    /// `own` are the kinds that the module is known to define itself.
    pub(in crate::run) async fn define_what_is_lacking(
        &self,
        calls: &[&Call],
        defined: &mut ForeignKinds,
        own: &ForeignKinds,
    ) -> Result<bool, Fault> {
        let errors: Vec<_> = calls.iter().flat_map(|call| call.errors()).filter(|error| error.from_provider).collect();
        if errors.is_empty() {
            return Ok(false);
        }
        let suspects = ForeignKinds::suspects(&self.workspace.given_blocks()?, &errors, defined);
        if suspects.is_empty() {
            return Ok(false);
        }
        let served = self.cluster.api.kinds().await?;
        let others = self.cluster.api.get(OTHER_GROUPS).await?.unwrap_or_default();
        let before = defined.clone();
        for suspect in suspects.iter().filter(|suspect| !own.has(suspect)) {
            // A version that a real definition lacks is the module's mistake, as is a kind in a built-in group.
            let is_real = served.iter().any(|it| it.group == suspect.group && it.name == suspect.kind)
                || items(&others, "/items").iter().any(|it| text(it, "/spec/group") == suspect.group);
            if defined.has(suspect) || !is_real {
                defined.insert(suspect.clone());
            }
        }
        if *defined == before {
            return Ok(false);
        }
        self.define(defined).await?;
        Ok(true)
    }

    /// Creates each definition, or brings its versions up to date.
    pub(in crate::run) async fn define(&self, kinds: &ForeignKinds) -> Result<(), Fault> {
        for kind in kinds.iter() {
            let definition = kind.definition();
            let url = format!("{DEFINITIONS}/{}", text(&definition, "/metadata/name"));
            let versions = &definition["spec"]["versions"];
            let reply = match self.cluster.api.get(&url).await? {
                None => self.wire.send(Actor::Setup, Method::POST, DEFINITIONS, JSON, &definition).await?,
                Some(live) if live["spec"]["versions"] == *versions => continue,
                Some(_) => {
                    let patch = json!({"spec": {"versions": versions}});
                    self.wire.send(Actor::Setup, Method::PATCH, &url, MERGE_PATCH, &patch).await?
                }
            };
            reply.accepted().map_err(|cause| Fault::Scenario(format!("cannot define {}: {cause}", kind.name())))?;
            self.await_definition(&url, &definition).await?;
        }
        Ok(())
    }
}
