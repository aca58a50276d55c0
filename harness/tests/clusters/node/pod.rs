//! What the stand-in node says of a pod, from its images, its commands and the time since it came.

use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

/// The images that exist, each with the command that it runs by default.
const REGISTRY: [(&str, &str); 3] =
    [("busybox:1.37", "sh"), ("nginx:1.27-alpine", "nginx"), ("nginx:1.28-alpine", "nginx")];
/// From a pod's arrival to the start of its containers.
const START: Duration = Duration::from_millis(400);
const KILLED: i32 = 137;

pub enum Wish {
    Nothing,
    Report(Value),
    Go,
}

pub struct Pod {
    arrived: Instant,
    arrived_at: String,
    told_to_stop: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting(&'static str),
    Running,
    Ended(i32),
}

/// What a container's command does.
enum Process {
    /// It ends when it is asked to.
    Server,
    /// As process 1 it ignores the request to end.
    Sleep(Duration),
    Exit(i32),
}

impl Process {
    /// `None` if its image does not exist.
    fn of(container: &Value) -> Option<Self> {
        let (_, default) = REGISTRY.iter().find(|(image, _)| container["image"] == *image)?;
        let words = ["command", "args"].iter().filter_map(|key| container[key].as_array()).flatten();
        let words: Vec<_> = words.filter_map(Value::as_str).collect();
        Some(if words.is_empty() { Self::running(&[default]) } else { Self::running(&words) })
    }

    fn running(words: &[&str]) -> Self {
        match words {
            ["nginx", ..] => Self::Server,
            ["sleep", seconds] => Self::Sleep(Duration::from_secs(seconds.parse().unwrap_or(u64::MAX))),
            ["sh", "-c", script] => Self::running(&script.split_whitespace().collect::<Vec<_>>()),
            ["true" | "sh" | "echo", ..] => Self::Exit(0),
            ["false"] => Self::Exit(1),
            ["exit", code] => Self::Exit(code.parse().unwrap_or(2)),
            _ => Self::Exit(127),
        }
    }
}

impl Pod {
    pub fn arrived() -> Self {
        let arrived_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Self { arrived: Instant::now(), arrived_at, told_to_stop: None }
    }

    pub fn advance(&mut self, pod: &Value) -> Wish {
        let is_deleted = !pod["metadata"]["deletionTimestamp"].is_null();
        if pod["status"]["phase"] == "Succeeded" || pod["status"]["phase"] == "Failed" {
            let is_due = is_deleted && pod["metadata"]["deletionGracePeriodSeconds"] != 0;
            return if is_due { Wish::Go } else { Wish::Nothing };
        }
        if is_deleted {
            self.told_to_stop.get_or_insert_with(Instant::now);
        }
        let status = self.status(pod);
        let summary = |status: &Value| {
            let containers = status["containerStatuses"].as_array().into_iter().flatten();
            (status["phase"].clone(), containers.map(|it| it["state"].clone()).collect::<Vec<_>>())
        };
        if summary(&status) == summary(&pod["status"]) { Wish::Nothing } else { Wish::Report(status) }
    }

    fn state(&self, pod: &Value, container: &Value) -> State {
        let grace = Duration::from_secs(pod["metadata"]["deletionGracePeriodSeconds"].as_u64().unwrap_or(0));
        let state = match (self.arrived.elapsed().checked_sub(START), Process::of(container)) {
            (None, _) => State::Waiting("ContainerCreating"),
            (_, None) => State::Waiting("ImagePullBackOff"),
            (_, Some(Process::Exit(code))) => State::Ended(code),
            (Some(age), Some(Process::Sleep(length))) if age >= length => State::Ended(0),
            (_, Some(Process::Server)) if self.told_to_stop.is_some() => State::Ended(0),
            _ if self.told_to_stop.is_some_and(|since| since.elapsed() >= grace) => State::Ended(KILLED),
            _ => State::Running,
        };
        match (state, pod["spec"]["restartPolicy"].as_str()) {
            (State::Waiting(_), _) if self.told_to_stop.is_some() => State::Ended(KILLED),
            _ if self.told_to_stop.is_some() => state,
            (State::Ended(_), Some("Always")) | (State::Ended(1..), Some("OnFailure")) => {
                State::Waiting("CrashLoopBackOff")
            }
            _ => state,
        }
    }

    fn status(&self, pod: &Value) -> Value {
        let containers = pod["spec"]["containers"].as_array().unwrap();
        let states: Vec<_> = containers.iter().map(|container| self.state(pod, container)).collect();
        let phase = if states.iter().all(|state| *state == State::Ended(0)) {
            "Succeeded"
        } else if states.iter().all(|state| matches!(state, State::Ended(_))) {
            "Failed"
        } else if states.iter().any(|state| matches!(state, State::Waiting("ContainerCreating" | "ImagePullBackOff"))) {
            "Pending"
        } else {
            "Running"
        };
        let is_ready = states.iter().all(|state| *state == State::Running);
        let condition = |(name, holds): (&str, bool)| json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": self.arrived_at});
        let conditions =
            [("PodScheduled", true), ("Initialized", true), ("ContainersReady", is_ready), ("Ready", is_ready)];
        let statuses = containers.iter().zip(states).map(|(container, state)| self.container_status(container, state));
        json!({
            "phase": phase,
            "startTime": self.arrived_at,
            "conditions": conditions.map(condition),
            "containerStatuses": statuses.collect::<Vec<_>>(),
        })
    }

    fn container_status(&self, container: &Value, state: State) -> Value {
        let time = &self.arrived_at;
        let described = match state {
            State::Waiting(reason) => json!({"waiting": {"reason": reason}}),
            State::Running => json!({"running": {"startedAt": time}}),
            State::Ended(code) => {
                let reason = if code == 0 { "Completed" } else { "Error" };
                json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": time, "finishedAt": time}})
            }
        };
        json!({
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": state == State::Running,
            "restartCount": 0,
            "state": described,
        })
    }
}
