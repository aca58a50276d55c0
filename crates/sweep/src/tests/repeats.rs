//! Sweeps of a stand-in provider that makes one mistake for several fields, blocks or types.

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::verdict::Finding;

use super::stand_in::{StandIn, blank, ids, optional, single};
use crate::causes::groups::SeparateIds;
use crate::{CaseType, Selection, SweepResult};

const HINTS: &str = r#"
resources:
  - { type: toy_a, kind: v1/Toy, base: &base { name: "{name}" } }
  - { type: toy_b, kind: v1/Toy, base: *base }
  - { type: toy_c, kind: v1/Other, base: *base }
"#;

fn schema() -> Value {
    let of = |r#type: Value, names: &[&str]| json!({"attributes": Value::from_iter(names.iter().map(|name| (*name, optional(r#type.clone()))))});
    let text = |names: &[&str]| single(0, of("string".into(), names));
    let blocks = |blocks: Value| single(0, json!({"block_types": blocks}));
    let mut metadata = of(json!(["map", "string"]), &["annotations", "labels"]);
    metadata["attributes"]["space"] = json!({"type": "string", "required": true});
    let mut strategy = text(&["kind"]);
    strategy["block"]["block_types"] = json!({"rolling": text(&["partition"])});
    let blocks = json!({
        "metadata": single(1, metadata),
        "condition": single(0, of("bool".into(), &["ready", "serving", "urgent"])),
        "job": single(0, of("number".into(), &["limit", "most", "tries"])),
        "projected": text(&["mode", "optional", "path"]),
        "secret": text(&["key"]),
        "affinity": blocks(json!({"node": text(&["zone"])})),
        "hook": blocks(json!({"for_names": text(&["all", "any"]), "for_objects": text(&["all", "any"])})),
        "spec": blocks(json!({"source": blocks(json!({"disk": text(&["uri"]), "share": text(&["host"])}))})),
        "strategy": strategy,
        "policy": text(&["action", "name"]),
        "request": text(&["groups", "usages"]),
        "rollout": text(&["pace", "surge"]),
    });
    let attributes = json!({"name": {"type": "string", "required": true}, "automount": optional("bool"), "blob": optional("string"), "payload": optional("string")});
    let r#type = json!({"block": {"attributes": attributes, "block_types": blocks}});
    json!({"toy_a": r#type, "toy_b": r#type, "toy_c": r#type})
}

fn findings(checks: &Checks, before: Option<&str>, after: &str) -> Vec<Finding> {
    let at = |invariant, path: &str| Finding { path: Some(path.into()), ..Finding::of_error(invariant, 0, "") };
    let (has, had) = (|text: &str| after.contains(text), |text: &str| before.is_some_and(|it| it.contains(text)));
    let is_first_type = after.starts_with("\"toy_a");
    let overlooked = |name: &str| {
        let finding = Finding { expected: false.into(), ..at(Invariant::Drift, &format!("/condition/{name}")) };
        (has(&format!("{name} = false")), finding)
    };
    let overwritten = |map: &str| {
        (before.is_some() && !had(map) && has(map), at(Invariant::Neighbours, &format!("/metadata/{map}/theirs")))
    };
    let refused = |block: &str, field: &str| {
        let message = format!("cannot change spec.source.{block}");
        (had(field) && has(field) && before != Some(after), Finding::of_error(Invariant::Applies, 0, message))
    };
    let not_updatable = |field: &str| {
        (had(field) && !has(field) && has("request {"), Finding::of_error(Invariant::Applies, 0, "no update"))
    };
    let panic = |invariant| Finding { detail: Some("policy.go:7".to_owned()), ..at(invariant, "/policy") };
    let changes = |text: &str| before.is_some_and(|it| it != after) && (has(text) || had(text));
    let all = [
        (has("action"), panic(Invariant::NoCrash)),
        (has("policy {") && has("name = \"a"), panic(Invariant::Drift)),
        (changes("blob"), at(Invariant::Recovery, "/blob")),
        (changes("payload"), at(Invariant::Recovery, "/payload")),
        (had("surge") && !has("surge"), at(Invariant::Removal, "/rollout/limits/surge")),
        (has("pace = \"b") && had("pace"), at(Invariant::Update, "/rollout/limits")),
        overlooked("ready"),
        overlooked("serving"),
        (has("urgent = false"), Finding { expected: true.into(), ..at(Invariant::Drift, "/condition/urgent") }),
        overwritten("annotations"),
        overwritten("labels"),
        not_updatable("groups"),
        not_updatable("usages"),
        refused("disk", "uri"),
        refused("share", "host"),
        (has("automount = true"), at(Invariant::Drift, "/automount")),
        (has("tries"), at(Invariant::Faithful, "/job/most")),
        (is_first_type && has("optional = \"a"), at(Invariant::ZeroDiff, "projected[0].optional")),
        (!is_first_type && had("optional = \"a") && !has("optional"), at(Invariant::Removal, "/projected/optional")),
        (has("secret {}"), at(Invariant::ZeroDiff, "secret[0]")),
        (has("affinity {}"), at(Invariant::ZeroDiff, "affinity[0]")),
        (has("node {}"), at(Invariant::ZeroDiff, "affinity[0].node[0]")),
        (has("for_names {}"), at(Invariant::ZeroDiff, "hook[0].for_names[0]")),
        (has("for_objects {}"), at(Invariant::ZeroDiff, "hook[0].for_objects[0]")),
        (has("kind = \"a"), at(Invariant::Import, "strategy[0].kind")),
        (has("partition = \"a"), at(Invariant::Import, "strategy[0].rolling[0].partition")),
    ];
    let is_on = |check: Invariant| !check.is_optional() || checks.includes(check);
    all.into_iter().filter(|(shows, it)| *shows && is_on(it.invariant)).map(|it| it.1).collect()
}

fn sweep(field: &str, known: &[&str]) -> SweepResult {
    let mut selection = Selection::parse(&[], &[], &[Document::new("hints", HINTS)]).unwrap();
    selection.fields.push(field.to_owned().try_into().unwrap());
    (selection.case_types, selection.checks) = (CaseType::ALL.into(), Checks::all());
    let separate = SeparateIds { known: known.iter().map(ToString::to_string).collect(), ..Default::default() };
    StandIn { schema, findings, unchecked: |_, _| None, workers: 1 }.sweep(&selection, None, &separate)
}

#[rstest]
#[case::zeros_of_one_block("toy_a.condition.serving", "toy_a.condition.ready.zero-drift")]
#[case::not_a_value_that_is_no_zero("toy_a.condition.urgent", "toy_a.condition.urgent.zero-drift")]
#[case::maps_of_one_block("toy_c.metadata.labels", "toy_a.metadata.annotations.neighbours")]
#[case::errors_that_name_their_fields("toy_a.**.share.host", "toy_a.spec.update-fails")]
#[case::children_of_a_top_block_with_one_error("toy_a.request.usages", "toy_a.request.groups.update-fails")]
#[case::types_of_one_kind("toy_b.automount", "toy_a.automount.drift")]
#[case::not_a_type_of_another_kind("toy_c.automount", "toy_c.automount.drift")]
#[case::a_copy_that_a_sibling_shows("toy_c.job.tries", "toy_a.job.most.faithful")]
#[case::a_copy_that_is_not_read_back("toy_c.projected.optional", "toy_a.projected.optional.never-settles")]
#[case::the_last_child_of_a_block("toy_a.secret.key", "toy_a.secret.empty-never-settles")]
#[case::an_empty_block_in_an_empty_block("toy_a.affinity.node", "toy_a.affinity.empty-never-settles")]
#[case::blocks_with_the_same_children("toy_a.hook.for_objects", "toy_a.hook.for_names.empty-never-settles")]
#[case::a_block_that_is_not_imported("toy_a.**.partition", "toy_a.strategy.kind.import")]
#[case::a_panic_that_a_check_meets("toy_a.policy.name", "toy_a.policy.crash")]
#[case::failed_updates_that_are_forgotten("toy_a.payload", "toy_a.blob.recovery")]
#[case::a_child_that_stays("toy_a.rollout", "toy_a.rollout.surge.not-removed")]
fn a_repeat_is_named_after_the_first_field_that_has_its_cause(#[case] field: &str, #[case] id: &str) {
    assert_eq!(ids(&sweep(field, &[])), [id]);
}

#[rstest]
#[case("toy_a.condition.serving", "toy_a.condition.serving.zero-drift")]
#[case("toy_c.metadata.labels", "toy_c.metadata.labels.neighbours")]
#[case("toy_c.job.most|tries", "toy_c.job.most.faithful")]
fn a_repeat_that_is_a_known_failure_keeps_its_id(#[case] field: &str, #[case] id: &str) {
    let result = sweep(field, &[id]);
    assert_eq!((ids(&result), result.fixed(&blank())), (vec![id], Vec::new()));
}
