//! Tests of the parts that do no I/O. `toy` is a stand-in for a provider's schema, and what happened to its objects is
//! made up here. `tests/sweep.rs` sweeps the real provider.

mod cases;
mod causes;
mod comparing;
mod inputs;
mod judging;
mod origins;
mod reach;
mod repeats;
mod shared_blocks;
mod stand_in;
mod unusable;

use serde_json::{Value, json};
use tfconform_core::input::yaml::Document;

use crate::cases::case::{BuiltCase, Case, CaseKind};
use crate::cases::target::Target;
use crate::schema::hints::Hints;
use crate::schema::provider::resource_types;

const HINTS: &str = r#"
resources:
  - { type: toy_pod, base: { name: "{name}", spec: {} } }
fields:
  - { at: toy_pod.id, skip: not sent }
  - { at: toy_pod.spec, independent: true, prefer: [] }
  - { at: volume, one_of: [disk, nfs] }
  - { at: spec.grace, with: { policy: Slow } }
equivalent:
  - { at: spec.debug, value: false, reason: off is the default }
"#;

fn hints() -> Hints {
    Document::new("hints", HINTS).parse().unwrap()
}

fn toy_schema() -> Value {
    let optional = |r#type: Value| json!({ "type": r#type, "optional": true });
    let name = json!({ "type": "string", "required": true });
    let text = || optional("string".into());
    let spec = json!({
        "attributes": {
            "debug": optional("bool".into()), "grace": optional("number".into()), "policy": text(),
            "labels": optional(json!(["map", "string"])),
        },
        "block_types": { "volume": { "nesting_mode": "list", "block": {
            "attributes": { "name": name, "disk": text(), "nfs": text() },
        } } },
    });
    let block = json!({
        "attributes": { "id": text(), "name": name, "uid": { "type": "string", "computed": true } },
        "block_types": { "spec": { "nesting_mode": "list", "min_items": 1, "max_items": 1, "block": spec } },
    });
    let types = json!({ "toy_pod": { "block": block }, "toy_old": { "block": { "deprecated": true } } });
    json!({ "resource_schemas": types })
}

fn toy() -> Target {
    let (hints, mut root) = (hints(), resource_types(&toy_schema()).unwrap().remove("toy_pod").unwrap().root);
    hints.annotate("toy_pod", &mut root);
    Target::new("toy_pod", "toy_pod", root, Some(hints.resources[0].base.clone()))
}

fn path(dotted: &str) -> Vec<String> {
    dotted.split('.').map(str::to_owned).collect()
}

fn built(dotted: &str, serial: usize) -> BuiltCase {
    Case::new(&path(dotted), CaseKind::Values).build(&toy(), serial)
}
