//! Made-up results for tests of what reads or shows results.

use serde_json::json;
use tfconform_core::error::Place;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::Request;
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Finding, Results, ScenarioResult};

/// A result as the runner gives it, with a `removal` finding at each of `paths`.
pub(crate) fn result(scenario: &str, provider: &str, paths: &[&str]) -> ScenarioResult {
    ScenarioResult {
        scenario: scenario.to_owned(),
        provider: provider.to_owned(),
        engine: "tofu@1.11.5".to_owned(),
        cluster: "local@1.34.3".to_owned(),

        seconds: 1.118,
        findings: paths.iter().map(|path| leftover(scenario, path)).collect(),

        file: format!("scenarios/{scenario}.yaml"),
        ..ScenarioResult::default()
    }
}

pub(crate) fn ended(result: ScenarioResult, ending: fn(String) -> Ending, reason: &str) -> ScenarioResult {
    ScenarioResult { ending: ending(reason.to_owned()), ..result }
}

pub(crate) fn run(results: impl IntoIterator<Item = ScenarioResult>) -> Results {
    Results { results: results.into_iter().collect(), ..Results::default() }
}

fn leftover(scenario: &str, path: &str) -> Finding {
    let (file, text) =
        (format!("scenarios/{scenario}.yaml"), "  - remove: kubernetes_pod_v1.web.spec.volume".to_owned());
    let (method, url) = ("PATCH".to_owned(), "/api/v1/namespaces/default/pods/web".to_owned());
    Finding {
        resource: Some("kubernetes_pod_v1.web".to_owned()),
        object: Some("Pod/default/web".to_owned()),
        path: Some(path.into()),
        actual: json!([{"name": "cache"}]),
        detail: Some("The plan was an update.".to_owned()),
        place: Some(Place { file, line: 9, column: 5, text }),
        requests: vec![Request {
            method,
            url,
            status: 200,
            object: None,
            body: json!([]),
            refusal: None,
            injected: false,
        }],
        ..Finding::of_error(Invariant::Removal, 2, "volume is still on Pod/default/web")
    }
}
