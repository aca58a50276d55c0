//! A search may spread slow calls over several processes of a provider. A confirmation must not, since the engine does not.

#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tfconform_core::event::Events;
use tfconform_core::invariant::Checks;
use tfconform_core::observation::Probes;
use tfconform_core::rules::Rules;
use tfconform_core::scenario::Scenario;
use tfconform_runner::cluster::{ClusterConfig, ClusterOptions};
use tfconform_runner::run::{Context, Depth, Driver, Focus, Job, Settings, Target, Worker};
use tfconform_runner::tools::Provider;
use tokio_util::sync::CancellationToken;

use support::Sandbox;

fn context() -> Context {
    let settings = Settings {
        jobs: None,
        timeout: Duration::from_mins(5),
        fresh_provider: false,
        keep: false,
        offline: false,
        bundle: false,
        checks: Checks::default(),
        named_checks: Checks::default(),
        upgrade_from: Vec::new(),
        rules: Rules::default(),
    };
    Context::new(settings, Events::new(|_| {}), CancellationToken::new()).unwrap()
}

/// The real provider, behind a script that adds a line to the file `starts` each time.
async fn target(context: &Context, sandbox: &Sandbox) -> Target {
    let engine = context.tools.engine(&"tofu@1.11.5".parse().unwrap()).await.unwrap();
    let spec = "kubernetes@3.1.0".parse().unwrap();
    let real = context.tools.provider(&spec, &engine).await.unwrap();
    let script = format!("#!/bin/sh\necho >>{:?}\nexec {real:?} \"$@\"\n", sandbox.path("starts"));
    let binary = sandbox.script("terraform-provider-kubernetes", &script);
    let cluster = "local".parse().unwrap();
    let cluster_config = ClusterConfig::new(&cluster, &ClusterOptions::default(), &context.tools.cache).await.unwrap();
    Target {
        providers: vec![Arc::new(Provider { spec, label: "kubernetes@3.1.0".to_owned(), binary })],
        engine: Arc::new(engine),
        cluster_config: Arc::new(cluster_config),
    }
}

/// Twenty manifests exceed the provider's limit on requests, so its calls are slow.
fn job(target: &Target, manifests: usize) -> Job {
    let hcl = format!(
        r#"resource "kubernetes_manifest" "a" {{
             count    = {manifests}
             manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "a${{count.index}}", namespace = "default" }} }}
           }}"#
    );
    let scenario = Scenario::parse(Path::new("a.yaml"), &json!({"steps": [{"apply": hcl}]}).to_string()).unwrap();
    Job {
        scenario: Arc::new(scenario),
        target: target.clone(),
        switches: Vec::new(),
        upgrade_from: Vec::new(),
        earlier: Vec::new(),
        mocks: Vec::new(),
        focus: Focus::Whole,
    }
}

#[tokio::test]
#[ignore = "slow: it waits for the provider's limit on requests"]
async fn only_a_search_starts_more_processes_for_slow_calls() {
    let context = context();
    let sandbox = Sandbox::new();
    let target = target(&context, &sandbox).await;
    let mut worker = Worker::new(&context);
    let mut starts = async |manifests, depth| {
        let log = sandbox.write("starts", "");
        let job = job(&target, manifests);
        let behaviours = worker.observe([&job, &job], &Probes::default(), depth).await.unwrap();
        assert!(behaviours.iter().all(|it| it.fault.is_none() && it.records[0].live.len() == manifests));
        fs::read_to_string(log).unwrap().lines().count()
    };
    // The first run also reads the provider's schema.
    starts(1, Depth::Confirm).await;
    let for_one = starts(1, Depth::Confirm).await;
    let in_a_confirmation = starts(20, Depth::Confirm).await;
    let in_a_search = starts(20, Depth::Search(Driver::Engine)).await;
    worker.close().await;
    assert_eq!(in_a_confirmation, for_one);
    assert!(in_a_search > for_one, "{in_a_search}");
}
