//! Which of the providers' requests are to fail.

use std::collections::BTreeMap;

use tfconform_core::scenario::{InjectedFault, Verb};

use super::route::Key;

#[derive(Debug, Default)]
pub enum Injection {
    #[default]
    None,
    /// A step's own `fault`, with the group and the plural of its kind, and how many requests have met it.
    OfStep { fault: InjectedFault, resource: Option<(String, String)>, met: u32 },
    /// Each object's reads fail from its first write to the end of that engine call.
    ///
    /// Helm waits for a release's objects one after another, and tries each read again after 2 s. Once it has got
    /// through for one object it is spared, since a real chart would take many minutes to show the same again.
    ReadsAfterWrites { failures: BTreeMap<(Key, Verb), u32>, is_helm_spared: bool },
    /// Each read, or else each write, fails for each object during the first engine call that sends it. So the outcome
    /// does not depend on the order in which the engine's parallel calls arrive.
    EachOnce { reads: bool, failures: BTreeMap<(Key, Verb), u32> },
}

impl Injection {
    pub fn each_once(reads: bool) -> Self {
        Self::EachOnce { reads, failures: BTreeMap::new() }
    }

    pub fn reads_after_writes() -> Self {
        Self::ReadsAfterWrites { failures: BTreeMap::new(), is_helm_spared: false }
    }

    /// Lets through, from now on, what has failed so far.
    pub(super) fn end_call(&mut self) {
        if let Self::EachOnce { failures, .. } | Self::ReadsAfterWrites { failures, .. } = self {
            failures.values_mut().for_each(|count| *count = u32::MAX);
        }
    }
}
