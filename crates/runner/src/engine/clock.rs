//! Keeps applies in different seconds, where a configuration may follow the clock as `timestamp()` does.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[derive(Default)]
pub struct Clock {
    /// Whether a value of the configuration was seen to change by itself.
    pub is_watched: bool,
    /// The second in which the last apply ended.
    last_apply: u64,
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

impl Clock {
    pub(super) fn note_apply(&mut self) {
        self.last_apply = now().as_secs();
    }

    pub(super) async fn before_command(&self) {
        if self.is_watched {
            self.next_second().await;
        }
    }

    /// Waits until the second of the last apply is over.
    pub async fn next_second(&self) {
        let left = Duration::from_secs(self.last_apply + 1).saturating_sub(now());
        tokio::time::sleep(left.min(Duration::from_secs(1))).await;
    }
}
