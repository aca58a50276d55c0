//! A cloud's load balancers, for Services and Ingresses.

use serde_json::{Value, json};
use tfconform_core::object::items;
use tfconform_core::object::policy::Supply;

use super::Write;

pub(super) fn provide(object: &Value, kind: &str, policy: Supply) -> Option<Write> {
    let is_wanted = kind == "Ingress" || object["spec"]["type"] == "LoadBalancer";
    let is_due = policy == Supply::Ready && is_wanted && items(object, "/status/loadBalancer/ingress").is_empty();
    // Both are reserved for documentation, so they reach nothing.
    let address = json!({"ip": "192.0.2.2", "hostname": "load-balancer.example.invalid"});
    is_due.then(|| Write::Status(json!({"loadBalancer": {"ingress": [address]}})))
}
