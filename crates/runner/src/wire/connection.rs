//! A cluster, as far as writing to it goes.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::object::text;

use crate::cluster::kubeconfig::Existing;
use crate::cluster::{Api, Services};
use crate::host::{Entry, ForeignObject, Host, Record};

#[derive(Clone)]
pub(super) struct Connection {
    pub api: Api,
    pub host: Arc<Host>,
    /// Its kubeconfig, if other people's objects may be on it.
    pub shared: Option<Existing>,
    pub services: Option<Arc<Services>>,
}

impl Connection {
    /// Puts a new object in the journal, if the cluster outlives the run.
    pub fn journal(&self, url: &str, object: &Value, finalizers: &BTreeSet<String>) -> Result<Option<Record>, Fault> {
        let entry = |existing: &Existing| ForeignObject {
            kubeconfig: existing.path.clone(),
            context: existing.context.clone(),
            url: url.to_owned(),
            uid: text(object, "/metadata/uid").to_owned(),
            finalizers: Vec::from_iter(finalizers.iter().cloned()).join(" "),
        };
        self.shared.as_ref().map(|existing| self.host.record(&Entry::Object(entry(existing)))).transpose()
    }
}
