//! What a run does about Docker's trouble, on a STAND-IN for its engine: a socket that answers from a script.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::setup::{Backend, Setup, scenario};
use crate::support::Ran;
use crate::{Tests, tests};

pub const TESTS: Tests = &tests![
    rootless_docker_skips_a_webhook_before_it_pulls,
    rootless_docker_without_cgroups_is_refused_before_it_pulls,
    a_failed_pull_is_tried_again_unless_there_is_no_such_image,
];

/// Runs a scenario on an engine that describes itself with `info`, answers the pulls with these codes, and creates
/// nothing. Returns how many pulls were asked for.
fn run(cluster: &str, file: &str, info: Value, pulls: &'static [u16]) -> (Ran, usize) {
    let setup = Setup::with(Backend::KindStandIn, &["--cluster", cluster, "--image", "node:1"]);
    let socket = setup.sandbox.path("docker.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let answered = Arc::new(Mutex::new(Vec::new()));
    let log = answered.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let url = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
            let mut log = log.lock().unwrap();
            let (status, body) = if url.ends_with("/_ping") || url.ends_with("/info") {
                (200, info.clone())
            } else if url.ends_with("/images/create") {
                let status = pulls.get(log.len()).copied().unwrap_or(500);
                log.push(status);
                (status, json!({"message": "the registry's answer"}))
            } else if url.contains("/images/") && log.contains(&200) {
                (200, json!({}))
            } else if url.ends_with("/containers/json") {
                (200, json!([]))
            } else {
                (404, json!({"message": "the stand-in has nothing"}))
            };
            let body = format!("{body}\n");
            let headers = format!("content-length: {}\r\nconnection: close", body.len());
            let _ = write!(stream, "HTTP/1.1 {status} -\r\n{headers}\r\n\r\n{body}");
        }
    });
    let output = setup.command(&[file]).env("DOCKER_HOST", format!("unix://{}", socket.display())).output();
    let count = answered.lock().unwrap().len();
    (setup.sandbox.read(output.unwrap()), count)
}

fn rootless(cgroup_driver: &str) -> Value {
    json!({"SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"], "CgroupDriver": cgroup_driver})
}

fn rootless_docker_skips_a_webhook_before_it_pulls() {
    let webhook = scenario("contract/webhook.yaml");
    for cluster in ["kind", "k3s"] {
        let (ran, pulls) = run(cluster, &webhook, rootless("systemd"), &[]);
        assert_eq!((ran.verdict("webhook").as_str(), pulls), ("skip", 0), "{}", ran.text);
        assert!(ran.result("webhook")["reason"].to_string().contains("Docker is rootless"), "{}", ran.text);
        assert!(ran.text.contains("Scenarios with a webhook are skipped"), "{}", ran.text);
    }
    // Other scenarios go on to start a cluster, and so does this one on another engine.
    assert_eq!(run("k3s", "quick.yaml", rootless("systemd"), &[404]).1, 1);
    assert_eq!(run("k3s", &webhook, json!({}), &[404]).1, 1);
}

fn rootless_docker_without_cgroups_is_refused_before_it_pulls() {
    let (ran, pulls) = run("k3s", "quick.yaml", rootless("none"), &[]);
    assert!(ran.assert_exit(3).text.contains("it needs cgroup v2") && pulls == 0, "{}", ran.text);
}

fn a_failed_pull_is_tried_again_unless_there_is_no_such_image() {
    let (ran, pulls) = run("k3s", "quick.yaml", json!({}), &[500, 200]);
    assert!(ran.assert_exit(3).text.contains("cannot create a network") && pulls == 2, "{}", ran.text);
    let (ran, pulls) = run("k3s", "quick.yaml", json!({}), &[404]);
    assert!(ran.assert_exit(3).text.contains("cannot pull the image node:1") && pulls == 1, "{}", ran.text);
}
