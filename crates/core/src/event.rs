//! What the harness tells its reporters. Nothing but a reporter prints.

use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug)]
pub enum Event<'a> {
    Downloading {
        what: &'a str,
        done: u64,
        total: Option<u64>,
    },
    Downloaded {
        what: &'a str,
    },
    ClusterReady {
        cluster: &'a str,
        seconds: f64,
    },
    ClusterKept {
        cluster: &'a str,
        kubeconfig: PathBuf,
    },
    /// `done` of `total` units of work are over, and `doing` is under way.
    Progress {
        done: usize,
        total: usize,
        doing: &'a str,
    },
    /// Something that the user should know, and that is no verdict.
    Note(&'a str),
}

/// Where events go.
#[derive(Clone)]
pub struct Events(Arc<dyn Fn(Event<'_>) + Send + Sync>);

impl Events {
    pub fn new(consume: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self(Arc::new(consume))
    }

    pub fn send(&self, event: Event<'_>) {
        (self.0)(event);
    }
}
