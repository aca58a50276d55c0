//! The wire's rules, against a scripted stand-in for the API server.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::Method;
use rstest::rstest;
use serde_json::{Value, json};

use super::{Actor, Answer, Connection, Injection, Wire};
use crate::cluster::api::JSON;
use crate::cluster::{Api, api};
use crate::host::Host;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const MAP: &str = "/api/v1/namespaces/default/configmaps/a";

fn map() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "default", "uid": "1"}})
}

fn wire(answer: impl Fn(&Method, &str) -> (u16, Value) + Send + 'static) -> Arc<Wire> {
    Wire::over(
        Connection { api: Api::scripted(answer), host: Arc::new(Host::new().unwrap()), shared: None, services: None },
        BTreeSet::new(),
    )
}

fn healthy() -> Arc<Wire> {
    wire(|method, _| (if method == Method::POST { 201 } else { 200 }, map()))
}

/// The status that the provider gets for each request.
async fn statuses(wire: &Wire, methods: &[Method]) -> Vec<u16> {
    let mut all = Vec::new();
    for method in methods {
        let request =
            api::request(method.clone(), if method == Method::POST { MAPS } else { MAP }, JSON, &map()).unwrap();
        all.push(match wire.pass(Actor::Provider, "kubernetes", request).await.unwrap() {
            Answer::Streamed(response) => response.status().as_u16(),
            Answer::Whole(response, _) | Answer::Injected(Some(response)) => response.status().as_u16(),
            Answer::Injected(None) => 0,
        });
    }
    all
}

#[rstest]
#[case(json!({"on": "read", "answer": 500}), [500, 500, 500])]
#[case(json!({"on": "read", "answer": 500, "after": 1}), [200, 500, 500])]
#[case(json!({"on": "read", "answer": "lost", "after": 1, "times": 1}), [200, 0, 200])]
#[case(json!({"on": "update", "answer": 500}), [200, 200, 200])]
#[tokio::test]
async fn a_fault_meets_the_requests_that_it_names(#[case] fault: Value, #[case] wanted: [u16; 3]) {
    let wire = healthy();
    wire.inject(Injection::OfStep { fault: serde_json::from_value(fault).unwrap(), resource: None, met: 0 });
    assert_eq!(statuses(&wire, &[Method::GET, Method::GET, Method::GET]).await, wanted);
}

#[tokio::test]
async fn a_read_fails_only_after_a_write_and_until_the_call_ends() {
    let wire = healthy();
    wire.inject(Injection::reads_after_writes());
    assert_eq!(statuses(&wire, &[Method::GET, Method::POST, Method::GET]).await, [200, 201, 500]);
    wire.end_call();
    assert_eq!(statuses(&wire, &[Method::PUT, Method::GET]).await, [200, 200]);
    let seen = Vec::from_iter(wire.take_requests().into_iter().map(|it| (it.object.unwrap(), it.injected)));
    assert_eq!(seen, [false, true, false].map(|injected| ("ConfigMap/default/a".to_owned(), injected)));
}

#[rstest]
#[case(503, "overloaded", true)]
#[case(500, "failed calling webhook", true)]
#[case(500, "the object is odd", false)]
#[case(422, "invalid", false)]
#[tokio::test]
async fn only_the_cluster_s_own_trouble_is_an_incident(
    #[case] status: u16,
    #[case] message: &'static str,
    #[case] is_one: bool,
) {
    let wire = wire(move |method, _| (if method == Method::GET { 404 } else { status }, json!({"message": message})));
    statuses(&wire, &[Method::POST]).await;
    assert_eq!(wire.take_incidents().cluster_errors.len(), usize::from(is_one));
    assert!(wire.made_by(Actor::Provider).is_empty());
}

#[tokio::test]
async fn a_provider_waits_if_it_keeps_reading_what_it_wrote() {
    let wire = healthy();
    statuses(&wire, &[Method::POST, Method::GET, Method::GET, Method::PUT, Method::GET, Method::GET]).await;
    assert!(!wire.is_polled());
    statuses(&wire, &[Method::GET, Method::GET]).await;
    assert!(wire.is_polled());
    wire.end_call();
    assert!(!wire.is_polled());
}

#[rstest]
#[case("helm", 10)]
#[case("kubernetes", 20)]
#[tokio::test]
async fn only_helm_is_spared_once_it_has_tried_again_for_one_object(#[case] provider: &str, #[case] failures: usize) {
    let wire = healthy();
    wire.inject(Injection::reads_after_writes());
    for url in [MAP, &format!("{MAPS}/b")] {
        for method in [Method::PUT].into_iter().chain(vec![Method::GET; 11]) {
            wire.pass(Actor::Provider, provider, api::request(method, url, JSON, &map()).unwrap()).await.unwrap();
        }
    }
    assert_eq!(wire.take_requests().iter().filter(|request| request.injected).count(), failures);
}
