//! Who wrote a field last, by the object's `managedFields`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::diff::{keys, missing};
use super::{items, leaves, text};

/// The names that the API server gives a writer whom it cannot tell.
const NAMELESS: [&str; 3] = ["", "unknown", "before-first-apply"];

/// The entries of `managedFields` that hold the value at `pointer`.
fn entries<'a>(object: &'a Value, pointer: &str) -> Vec<&'a Value> {
    let path = keys(pointer);
    items(object, "/metadata/managedFields").iter().filter(|entry| holds(&entry["fieldsV1"], object, &path)).collect()
}

fn holds(fields: &Value, value: &Value, path: &[String]) -> bool {
    let (Some((key, rest)), Some(fields)) = (path.split_first(), fields.as_object()) else { return path.is_empty() };
    let Some(item) = key.parse::<usize>().ok().and_then(|index| value.get(index)) else {
        // An entry with nothing below it holds the whole value.
        return fields.is_empty() || fields.get(&format!("f:{key}")).is_some_and(|it| holds(it, &value[key], rest));
    };
    let names_item = |name: &str| {
        let part = name.strip_prefix("k:").or(name.strip_prefix("v:")).and_then(|it| serde_json::from_str(it).ok());
        part.is_some_and(|part| missing(item, &part).is_empty())
    };
    fields.is_empty() || fields.iter().any(|(name, below)| names_item(name) && holds(below, item, rest))
}

/// Whether all that is at `pointer` was written by controllers, which are all but the `clients` that went by the proxy.
pub fn is_by_controllers(object: &Value, pointer: &str, clients: &BTreeSet<String>) -> bool {
    let is_controller = |entry: &&Value| {
        let name = text(entry, "/manager");
        !clients.contains(name) && !NAMELESS.contains(&name)
    };
    let is_theirs = |(below, _): &(String, &Value)| {
        let entries = entries(object, &format!("{pointer}{below}"));
        !entries.is_empty() && entries.iter().all(is_controller)
    };
    !clients.is_empty() && object.pointer(pointer).is_some_and(|value| leaves(value).iter().all(is_theirs))
}

/// Whether an autoscaler, or another writer that is none of the `clients`, set the value through `scale`.
pub fn is_scaled(object: &Value, pointer: &str, clients: &BTreeSet<String>) -> bool {
    entries(object, pointer).iter().any(|entry| entry["subresource"] == "scale")
        && is_by_controllers(object, pointer, clients)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case("/spec/replicas", true, true)]
    #[case("/spec/ports/1/node", true, false)]
    #[case("/spec/ports/0/node", false, false)]
    #[case("/spec/ports/1", false, false)]
    #[case("/spec/rules/0", true, false)]
    #[case("/spec/shared", false, false)]
    #[case("/spec/unowned", false, false)]
    fn a_field_is_a_controller_s_only_if_no_client_holds_it(
        #[case] at: &str,
        #[case] theirs: bool,
        #[case] scaled: bool,
    ) {
        let port = |number: u8| format!(r#"k:{{"port":{number}}}"#);
        let managed = json!([
            {"manager": "provider", "fieldsV1": {"f:spec": {"f:shared": {}, "f:ports": {
                port(1): {"f:port": {}, "f:node": {}}, port(2): {"f:port": {}}}}}},
            {"manager": "hpa", "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
            {"manager": "other", "fieldsV1": {"f:spec": {"f:shared": {}, "f:rules": {}, "f:ports": {port(2): {"f:node": {}}}}}},
        ]);
        let ports = json!([{"port": 1, "node": 7}, {"port": 2, "node": 8}]);
        let spec = json!({"replicas": 3, "shared": 1, "unowned": 1, "rules": [{"a": 1}], "ports": ports});
        let (object, clients) =
            (json!({"metadata": {"managedFields": managed}, "spec": spec}), ["provider".into()].into());
        assert_eq!((is_by_controllers(&object, at, &clients), is_scaled(&object, at, &clients)), (theirs, scaled));
    }
}
