//! The `kubectl` commands of a script, and the quoting of their words.

use serde_json::{Value, json};
use tfconform_core::object::text;
use tfconform_core::verdict::Finding;

/// The command that sets `live` to the value at `pointer`. It reads JSON, in which an empty value is not a missing one.
pub(super) fn read_json(get: &str, pointer: &str) -> String {
    let output = quote(&format!("jsonpath-as-json={}", exact_json_path(pointer)));
    format!(r#"live=$({get} -o {output}) && live=$(printf %s "$live" | tr -d ' \n')"#)
}

/// What [`read_json`] gives for a value.
pub(super) fn as_read(value: &Value) -> String {
    quote(&json!(Vec::from_iter(Some(value).filter(|it| !it.is_null()))).to_string().replace(' ', ""))
}

/// The command that reads an object. A generated name differs in each run, so it is taken from the state.
pub(super) fn kubectl_get(object: &Value, finding: &Finding) -> String {
    let kind = match text(object, "/apiVersion").split_once('/') {
        Some((group, version)) => format!("{}.{version}.{group}", text(object, "/kind")),
        None => text(object, "/kind").to_owned(),
    };
    let name = match finding.resource.as_ref().filter(|_| !text(object, "/metadata/generateName").is_empty()) {
        Some(address) => {
            format!(r#""$(echo {} | engine console | tr -d '"')""#, quote(&format!("{address}.metadata[0].name")))
        }
        None => quote(text(object, "/metadata/name")),
    };
    let namespace = Some(text(object, "/metadata/namespace")).filter(|it| !it.is_empty());
    let namespace = namespace.map(|it| format!(" -n {}", quote(it))).unwrap_or_default();
    format!("kubectl get {} {name}{namespace} --ignore-not-found", quote(&kind))
}

/// A JSON pointer in kubectl's notation. An index at its end is left out, since only one side may have that element.
pub(super) fn json_path(mut pointer: &str) -> String {
    while let Some((list, _)) = pointer.rsplit_once('/').filter(|(_, key)| is_index(key)) {
        pointer = list;
    }
    exact_json_path(pointer)
}

fn is_index(key: &str) -> bool {
    key.parse::<usize>().is_ok()
}

fn exact_json_path(pointer: &str) -> String {
    let keys: Vec<_> = pointer.split('/').skip(1).collect();
    let step = |key: &&str| {
        let escape = |c: char| if c.is_alphanumeric() || "-_/".contains(c) { c.to_string() } else { format!("\\{c}") };
        let name: String = key.replace("~1", "/").replace("~0", "~").chars().map(escape).collect();
        if is_index(key) { format!("[{key}]") } else { format!(".{name}") }
    };
    format!("{{{}}}", keys.iter().map(step).collect::<String>())
}

pub(super) fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("/spec/containers/0/ports/1", "{.spec.containers[0].ports}")]
    #[case("/metadata/labels/a.b~1c", r"{.metadata.labels.a\.b/c}")]
    fn a_pointer_becomes_a_json_path(#[case] pointer: &str, #[case] expected: &str) {
        assert_eq!(json_path(pointer), expected);
    }
}
