//! What an engine command is in the middle of. Others may look while it runs, and after it was cut short.

use std::sync::{Arc, Mutex};

#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// The resources whose change has begun and not succeeded, and those whose change has.
    pub unfinished: Vec<String>,
    pub finished: Vec<String>,
    /// Those of `unfinished` whose change has failed.
    pub failed: Vec<String>,
}

pub type SharedActivity = Arc<Mutex<Activity>>;

impl Activity {
    pub fn at_work(&self) -> impl Iterator<Item = &String> {
        self.unfinished.iter().filter(|address| !self.failed.contains(address))
    }
}
