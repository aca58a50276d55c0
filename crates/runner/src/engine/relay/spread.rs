//! Spreads the calls about resources over more processes of a provider, once the first one is slow to answer.
//!
//! `kubernetes_manifest` sends at most 5 requests a second from one process, and no setting lifts that. Releases before
//! 2.23 also list every definition in each call, so a search with one process would mostly wait.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use tokio_util::task::AbortOnDropHandle;

use super::{Answer, Shared, discard_output};
use crate::engine::plugin::{Connection, full, grpc_request};
use crate::sync::lock;

/// Just under the time between two requests at that rate.
const SLOW: Duration = Duration::from_millis(180);
/// A process costs about as much to start as so many slow calls.
const SLOW_CALLS_PER_PROCESS: usize = 3;
/// Beside the first. Each holds about 100 MB.
const MOST_PROCESSES: usize = 5;

#[derive(Default)]
pub(super) struct Spread {
    /// The engine's call that configured the first process.
    settings: Mutex<Option<http::Request<Bytes>>>,
    rotation: Mutex<Rotation<Connection>>,
    drains: Mutex<Vec<AbortOnDropHandle<()>>>,
}

/// Whose turn it is. `C` is the connection to a further process.
struct Rotation<C> {
    /// The first process is the one without a connection.
    members: Vec<Member<C>>,
    turn: usize,
    slow_calls: usize,
    started: usize,
}

#[derive(Clone)]
struct Member<C> {
    position: usize,
    connection: Option<C>,
    /// Whether it has answered a call with no diagnostic. Before that it reads the cluster's schemas, and is slow anyway.
    is_warm: bool,
    is_retired: bool,
}

impl<C> Default for Rotation<C> {
    fn default() -> Self {
        let first = Member { position: 0, connection: None, is_warm: false, is_retired: false };
        Self { members: vec![first], turn: 0, slow_calls: 0, started: 0 }
    }
}

impl<C: Clone> Rotation<C> {
    /// Whether the caller is to start a process now.
    fn claim_a_start(&mut self) -> bool {
        let is_due = self.slow_calls >= SLOW_CALLS_PER_PROCESS && self.started < MOST_PROCESSES;
        if is_due {
            self.slow_calls -= SLOW_CALLS_PER_PROCESS;
            self.started += 1;
        }
        is_due
    }

    fn add(&mut self, connection: C) {
        let position = self.members.len();
        self.members.push(Member { position, connection: Some(connection), is_warm: false, is_retired: false });
    }

    fn next(&mut self) -> Member<C> {
        let active: Vec<&Member<C>> = self.members.iter().filter(|member| !member.is_retired).collect();
        self.turn += 1;
        active[self.turn % active.len()].clone()
    }

    /// `asked` is the member as [`Self::next`] gave it.
    fn note(&mut self, asked: &Member<C>, took: Duration, is_silent: bool) {
        if asked.is_warm && took >= SLOW {
            self.slow_calls += 1;
        }
        let member = &mut self.members[asked.position];
        if is_silent {
            member.is_warm = true;
        } else if !member.is_warm && member.connection.is_some() {
            // It may have met a request that was made to fail, and a provider can remember such an error for good.
            member.is_retired = true;
        }
    }
}

impl Spread {
    /// Makes a call of the engine's. `first` is the connection to the first process.
    pub async fn call(
        &self,
        shared: &Shared,
        first: Connection,
        method: &str,
        request: http::Request<Bytes>,
    ) -> Option<Answer> {
        if matches!(method, "Configure" | "ConfigureProvider") {
            *lock(&self.settings) = Some(request.clone());
        }
        if !matches!(method, "UpgradeResourceState" | "ReadResource" | "PlanResourceChange" | "ApplyResourceChange") {
            return shared.call(first, method, request).await;
        }
        let starts_one = lock(&self.rotation).claim_a_start();
        if starts_one && let Some(connection) = self.start(shared).await {
            lock(&self.rotation).add(connection);
        }
        let member = lock(&self.rotation).next();
        let began = Instant::now();
        let answer = shared.call(member.connection.clone().unwrap_or(first), method, request).await?;
        // An apply may wait for its object.
        let took = if method == "ApplyResourceChange" { Duration::ZERO } else { began.elapsed() };
        lock(&self.rotation).note(&member, took, answer.is_silent);
        Some(answer)
    }

    /// A process that is configured as the first is. Without it the others go on, so its failure is no fault.
    async fn start(&self, shared: &Shared) -> Option<Connection> {
        let settings = lock(&self.settings).clone()?;
        let (plugin, mut connection) = shared.options.launch().await.ok()?;
        let drain = discard_output(connection.clone())?;
        let mut requests = Vec::new();
        if shared.options.schemas.get(&shared.options.binary).is_none_or(|schema| !schema.is_optional()) {
            let method = if plugin.protocol == 5 { "GetSchema" } else { "GetProviderSchema" };
            requests.push(grpc_request(&format!("tfplugin{}.Provider/{method}", plugin.protocol), &[])?);
        }
        requests.push(settings);
        for request in requests {
            connection.send_request(request.map(full)).await.ok()?.into_body().collect().await.ok()?;
        }
        tracing::info!("started another process of the provider, since its calls are slow");
        lock(&self.drains).push(drain);
        lock(&shared.processes).push(plugin);
        Some(connection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes so many calls that each take this long, and returns who answered the last six.
    fn call(rotation: &mut Rotation<()>, count: usize, took: Duration, is_silent: bool) -> Vec<usize> {
        let mut answered = Vec::new();
        for _ in 0..count {
            if rotation.claim_a_start() {
                rotation.add(());
            }
            let member = rotation.next();
            rotation.note(&member, took, is_silent);
            answered.push(member.position);
        }
        let mut last = answered.split_off(count - 6);
        last.sort_unstable();
        last
    }

    #[test]
    fn a_provider_that_answers_quickly_keeps_one_process() {
        assert_eq!(call(&mut Rotation::default(), 100, SLOW / 2, true), [0; 6]);
    }

    #[test]
    fn a_slow_provider_gets_up_to_six_processes_which_take_turns() {
        let mut rotation = Rotation::default();
        assert_eq!(call(&mut rotation, 100, SLOW, true), [0, 1, 2, 3, 4, 5]);
        assert_eq!(rotation.members.len(), 6);
    }

    #[test]
    fn a_further_process_whose_first_answer_is_an_error_gets_no_other_call() {
        let mut rotation = Rotation::default();
        call(&mut rotation, 8, Duration::ZERO, true);
        assert_eq!(call(&mut rotation, 100, SLOW, false), [0; 6]);
        assert_eq!(rotation.members.len(), 6);
    }
}
