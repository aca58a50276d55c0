//! What a user gives a sweep: resource types, shards, hints files and CRDs.

use std::collections::BTreeSet;

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::error::InputError;
use tfconform_core::input::yaml::Document;

use super::{HINTS, hints, toy, toy_schema};
use crate::cases::build::State;
use crate::cases::case::CaseKind;
use crate::schema::provider::resource_types;
use crate::schema::valid_values;
use crate::selection::Selection;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.test }
spec:
  group: example.test
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: { type: object, properties: { ready: { type: boolean } } }
            spec:
              type: object
              properties:
                on: { type: boolean }
                tags: { type: array, items: &text { type: string } }
                text: *text
";

fn read(resources: &[&str], crd: Option<&str>, hints: Option<&str>) -> Result<Selection, InputError> {
    let file = |name: &str, text: Option<&str>| Vec::from_iter(text.map(|text| Document::new(name, text)));
    let resources: Vec<_> = resources.iter().map(ToString::to_string).collect();
    Selection::parse(&resources, &file("crd.yaml", crd), &file("hints.yaml", hints))
}

#[test]
fn deprecated_types_are_swept_only_when_named_and_unknown_ones_are_refused() {
    let types = |names: &[&str]| read(names, None, None).unwrap().types(&resource_types(&toy_schema()).unwrap());
    assert_eq!(types(&[]).unwrap(), ["toy_pod"]);
    assert_eq!(types(&["toy_old"]).unwrap(), ["toy_old"]);
    assert_eq!(types(&["toy_pud"]).unwrap_err().hint.unwrap(), "did you mean `toy_pod`?");
}

#[rstest]
fn shards_are_disjoint_and_complete(#[values(2, 3, 7)] count: u64) {
    let selection = read(&[], None, Some(HINTS)).unwrap();
    let cases = |keep: &dyn Fn(u64) -> bool| {
        let cases = selection.plans(vec![toy()], keep).into_iter().flat_map(|entry| entry.cases);
        cases.map(|case| format!("{case:?}")).collect::<Vec<_>>()
    };
    let mut merged: Vec<_> = (0..count).flat_map(|shard| cases(&|digest| digest % count == shard)).collect();
    let mut whole = cases(&|_| true);
    merged.sort();
    whole.sort();
    assert_eq!((whole.len(), merged), (7, whole));
}

#[rstest]
#[case::clean(CRD.to_owned())]
#[case::windows(format!("\u{feff}# widgets\n{CRD}").replace('\n', "\r\n"))]
#[case::among_other_objects(format!("---\nkind: Namespace\n---\n{CRD}---\n"))]
fn a_crd_gives_its_fields_with_their_zero_values(#[case] text: String) {
    let entry = read(&[], Some(&text), None).unwrap().plans(Vec::new(), |_| true).remove(0);
    let edges = entry.cases.iter().filter_map(|case| match &case.kind {
        CaseKind::Edge(State::Literal(value)) => Some(format!("{}={value}", case.path.last()?)),
        CaseKind::Edge(_) => Some(format!("{}={{}}", case.path.last()?)),
        _ => None,
    });
    let expected = r#"spec={} spec=null on=false on=null tags=[] tags=null text="" text=null"#;
    assert_eq!(edges.collect::<BTreeSet<_>>(), expected.split(' ').map(str::to_owned).collect());
}

#[rstest]
#[case::no_crd(Some("kind: Pod"), None, "there is no CustomResourceDefinition")]
#[case::not_served(Some(&*CRD.replace("served: true", "served: false")), None, "no version is served")]
#[case::twice(Some(&*format!("{CRD}---\n{CRD}")), None, "Widget is given twice")]
#[case::misspelt_key(None, Some("fields:\n  - { at: a, valeus: [1] }"), "hints.yaml:2:14: unknown key `valeus`")]
#[case::empty_name(None, Some("fields: [{ at: a..b }]"), "has an empty name")]
#[case::file_outside(None, Some("resources: [{ type: a, files: { ../b: c } }]"), "must be a relative path")]
#[case::absolute_file(None, Some("resources: [{ type: a, files: { /b: c } }]"), "must be a relative path")]
#[case::bad_regex(None, Some("messages: [{ matches: '(', values: [] }]"), "unclosed group")]
fn a_bad_file_is_refused(#[case] crd: Option<&str>, #[case] hints: Option<&str>, #[case] expected: &str) {
    let error = read(&[], crd, hints).err().unwrap().to_string();
    assert!(error.contains(expected), "{error}");
}

#[rstest]
#[case::default_last(json!({"type": "string", "enum": ["a", "b"], "default": "a"}), json!(["b", "a"]))]
#[case::bounds(json!({"type": "integer", "minimum": 10, "exclusiveMinimum": true, "multipleOf": 5}), json!([15, 20]))]
#[case::pattern(json!({"type": "string", "pattern": "^[0-9]+s$"}), json!(["10s", "20s"]))]
#[case::length(json!({"type": "string", "minLength": 3}), json!(["aaa", "bbb"]))]
#[case::unknown(json!({"type": "string"}), Value::Null)]
fn openapi_narrows_down_values(#[case] schema: Value, #[case] expected: Value) {
    assert_eq!(json!(valid_values::ordinary(&serde_json::from_value(schema).unwrap(), &hints())), expected);
}
