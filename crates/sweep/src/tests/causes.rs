//! Whole sweeps of a stand-in for the engine and the provider, whose defects are made up here.

use std::collections::BTreeSet;

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::verdict::Finding;
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::triage::{Class, Impact, Side};

use super::stand_in::{StandIn, blank, ids, optional, single};
use crate::causes::groups::SeparateIds;
use crate::{Selection, SweepResult};

const HINTS: &str = r#"
resources:
  - { type: toy_pod, base: &base { spec: { name: "{name}" } } }
  - { type: toy_job, base: *base }
  - { type: toy_scaler, base: { name: "{name}" } }
fields:
  - { at: spec, independent: true }
  - { at: toy_scaler.first|second, same_code: values }
refused:
  - { at: toy_scaler.size, reason: it is not bound }
impact:
  - { at: spec.user, impact: security, reason: it is a privilege }
"#;

const PATH: &str = "toy_pod.spec.probe.path.never-settles";
const POLICY: &str = "toy_pod.spec.policy.not-removed";
const USER: &str = "toy_pod.spec.user.not-changed";
const JOB_SPEC: &str = "toy_job.spec.replaced";

/// The defects of the stand-in, in a step from one configuration of an object to the next.
fn defects(before: Option<&str>, after: &str) -> Vec<Finding> {
    let at = |invariant, path: &str| Finding { path: Some(path.into()), ..Finding::of_error(invariant, 0, "") };
    let has = |name: &str| after.contains(name);
    let had = |name: &str| before.is_some_and(|before| before.contains(name));
    let is_update = before.is_some_and(|before| before != after);
    let is_pod = has("toy_pod");
    if has("toy_scaler") {
        let refusal = serde_json::from_value(json!({"method": "PATCH", "url": "/", "status": 422})).unwrap();
        let stray = Finding { actual: json!(0), ..at(Invariant::Update, "/behavior/down/window") };
        let all = [
            // The provider does not know this block, and reads back a default in its place.
            (has("cache {"), at(Invariant::ZeroDiff, "size")),
            // Any update of `up` also writes to `down`.
            (is_update && had("up {") && has("up {"), stray),
            ((had("first") && !has("first")) || (had("second") && !has("second")), at(Invariant::Removal, "/values")),
            (
                is_update && has("size = 3"),
                Finding { requests: vec![refusal], ..Finding::of_error(Invariant::Applies, 0, "") },
            ),
        ];
        return all.into_iter().filter_map(|(shows, finding)| shows.then_some(finding)).collect();
    }
    let all = [
        // A probe without a path gets a default that the provider does not expect.
        (has("probe") && !has("path"), at(Invariant::ZeroDiff, "spec[0].probe[0].path")),
        (
            had("policy") && !has("policy") && is_pod,
            Finding { actual: json!("a"), ..at(Invariant::Removal, "/spec/policy") },
        ),
        // A create drops the user, and an update sends it.
        (is_update && has("user = 2") && is_pod, Finding { actual: json!(2), ..at(Invariant::Update, "/spec/user") }),
        (is_update && !is_pod, at(Invariant::InPlace, "spec")),
    ];
    all.into_iter().filter_map(|(shows, finding)| shows.then_some(finding)).collect()
}

/// The defects of the stand-in that only an optional check shows.
fn optional_defects(checks: &Checks, before: Option<&str>, after: &str) -> Vec<Finding> {
    let unplanned =
        Finding { path: Some("/behavior/down/window".into()), ..Finding::of_error(Invariant::Faithful, 0, "") };
    let lost = |message: &str| Finding::of_error(Invariant::Recovery, 0, message);
    let all = [
        (after.contains("down {") && !after.contains("window"), unplanned),
        (before.is_none(), lost("a failed refresh loses it")),
        (before.is_some_and(|before| before != after), lost("a failed update is lost")),
    ];
    all.into_iter().filter(|(shows, it)| *shows && checks.includes(it.invariant)).map(|(_, it)| it).collect()
}

fn schema() -> Value {
    let probe =
        json!({"attributes": {"host": optional("string"), "path": optional("string"), "port": optional("number")}});
    let attributes = json!({
        "name": {"type": "string", "required": true}, "policy": {"type": "string", "optional": true, "computed": true},
        "debug": optional("bool"), "tty": optional("bool"), "grace": optional("number"), "user": optional("number"),
    });
    let spec = single(1, json!({"attributes": attributes, "block_types": {"probe": single(0, probe)}}));
    let r#type = json!({"block": {"block_types": {"spec": spec}}});
    let rules = single(0, json!({"attributes": {"policy": optional("string"), "window": optional("number")}}));
    let attributes = json!({
        "name": {"type": "string", "required": true}, "size": optional("number"),
        "first": optional("string"), "second": optional("string"),
    });
    let behavior = single(0, json!({"block_types": {"down": rules, "up": rules}}));
    let cache = single(0, json!({"attributes": {"host": optional("string"), "user": optional("string")}}));
    let scaler = json!({"block": {"attributes": attributes, "block_types": {"behavior": behavior, "cache": cache}}});
    json!({"toy_pod": r#type, "toy_job": r#type, "toy_scaler": scaler})
}

const PROVIDER: StandIn = StandIn {
    schema,
    findings: |checks, before, after| [defects(before, after), optional_defects(checks, before, after)].concat(),
    unchecked: |name, text| {
        text.contains("first").then(|| Unchecked::new(Invariant::Import, Some(name), "it has no id"))
    },
    workers: 1,
};

#[derive(Default)]
struct Options<'a> {
    /// Without one, the pod and the job are swept.
    resource: Option<&'a str>,
    field: Option<&'a str>,
    shard: Option<&'a str>,
    known: &'a [&'a str],
    earlier: &'a [&'a str],
    checks: Checks,
    workers: Option<usize>,
    is_shallow: bool,
}

fn sweep(options: Options<'_>) -> SweepResult {
    let types = options.resource.map_or(vec!["toy_pod".to_owned(), "toy_job".to_owned()], |it| vec![it.to_owned()]);
    let mut selection = Selection::parse(&types, &[], &[Document::new("hints", HINTS)]).unwrap();
    selection.fields.extend(options.field.map(|field| field.to_owned().try_into().unwrap()));
    (selection.checks, selection.is_deep) = (options.checks, !options.is_shallow);
    let [known, earlier] = [options.known, options.earlier].map(|ids| ids.iter().map(ToString::to_string).collect());
    let (separate, shard) = (SeparateIds { known, earlier }, options.shard.map(|shard| shard.parse().unwrap()));
    StandIn { workers: options.workers.unwrap_or(1), ..PROVIDER }.sweep(&selection, shard, &separate)
}

/// The text of each finding's scenario, by id.
fn scenarios(result: &SweepResult) -> BTreeSet<(String, String)> {
    result.findings().iter().map(|found| &found.confirmation.file).map(|it| (it.id.clone(), it.text.clone())).collect()
}

#[rstest]
fn the_findings_do_not_depend_on_the_number_of_workers(#[values(2, 3, 8)] workers: usize) {
    let together = sweep(Options { workers: Some(workers), ..Options::default() });
    assert_eq!(ids(&together), [USER, PATH, POLICY, JOB_SPEC]);
    assert_eq!(scenarios(&together), scenarios(&sweep(Options::default())));
}

#[test]
fn each_cause_is_one_finding_named_after_its_field_and_defects_come_first() {
    let result = sweep(Options::default());
    assert_eq!(ids(&result), [USER, PATH, POLICY, JOB_SPEC]);
    let findings = result.findings();
    let triage = findings.iter().filter_map(|found| found.triage()).map(|it| (it.class, it.impact, it.wrong));
    let expected = [
        (Class::Defect, Impact::Security, Some(Side::Create)),
        (Class::Defect, Impact::Noise, None),
        (Class::Declared, Impact::Outage, Some(Side::Update)),
        (Class::Declared, Impact::Noise, None),
    ];
    assert_eq!(triage.collect::<Vec<_>>(), expected);
    assert_eq!(findings[1].same_cause, ["toy_job.spec.probe.path"].into(), "the siblings of `path` are not at fault");
    assert_eq!(findings[2].triage().unwrap().change, r#"remove policy = "a1""#);
}

#[rstest]
#[case::a_sibling("toy_pod.**.port", &[PATH])]
#[case::a_sibling_in_a_later_copy("toy_job.**.port", &[PATH])]
#[case::one_child_of_a_block_that_is_at_fault("toy_job.spec.user", &[JOB_SPEC])]
#[case::a_healthy_field("toy_pod.spec.debug", &[])]
fn a_selection_of_fields_gives_the_ids_and_scenarios_of_the_whole_sweep(
    #[case] field: &str,
    #[case] expected: &[&str],
) {
    let result = sweep(Options { field: Some(field), ..Options::default() });
    assert_eq!(ids(&result), expected);
    assert!(scenarios(&result).is_subset(&scenarios(&sweep(Options::default()))));
    assert_eq!(result.coverage().fields, 1, "the cases that ran only to name a cause do not count");
}

#[rstest]
fn what_was_blessed_on_the_whole_sweep_holds_on_every_shard(#[values(2, 3, 5)] count: usize) {
    let mut merged = BTreeSet::new();
    for index in 1..=count {
        let (shard, known) = (format!("{index}/{count}"), [USER, PATH, POLICY, JOB_SPEC]);
        let result = sweep(Options { shard: Some(&shard), known: &known, ..Options::default() });
        assert_eq!(result.fixed(&blank()), []);
        merged.extend(scenarios(&result));
    }
    assert_eq!(merged, scenarios(&sweep(Options::default())));
}

#[test]
fn a_known_failure_that_is_gone_is_fixed_only_where_its_field_is_selected() {
    let fixed = |field| {
        let known = ["toy_pod.spec.debug.not-removed"];
        sweep(Options { field: Some(field), known: &known, ..Options::default() }).fixed(&blank()).len()
    };
    assert_eq!(["debug", "grace"].map(fixed), [1, 0]);
}

#[test]
fn a_copy_is_a_finding_of_its_own_if_it_is_known_or_new() {
    let (field, copy) = (Some("path"), "toy_job.spec.probe.path.never-settles");
    for options in
        [Options { known: &[copy], ..Options::default() }, Options { earlier: &[PATH], ..Options::default() }]
    {
        assert_eq!(ids(&sweep(Options { field, ..options }))[..2], [copy, PATH]);
    }
}

#[test]
fn without_deep_a_later_copy_is_only_created_unless_it_is_known() {
    let copy = "toy_job.spec.probe.path";
    let is_skipped = |known| {
        let result = sweep(Options { field: Some("path"), is_shallow: true, known, ..Options::default() });
        result.coverage().skipped.iter().any(|it| it.field == copy && it.reason.contains("--deep"))
    };
    assert_eq!([&[][..], &["toy_job.spec.probe.path.never-settles"]].map(is_skipped), [true, false]);
}

fn sweep_scaler(field: &str, known: &[&str]) -> SweepResult {
    sweep(Options { resource: Some("toy_scaler"), field: Some(field), known, ..Options::default() })
}

#[rstest]
fn a_stray_value_in_another_block_is_named_after_its_own_field(
    #[values("up.*", "up.window", "down.window")] field: &str,
) {
    let id = "toy_scaler.behavior.down.window.stray-value";
    let result = sweep_scaler(field, &[id]);
    assert_eq!((ids(&result), result.fixed(&blank())), (vec![id], Vec::new()));
}

#[rstest]
fn a_block_that_upsets_another_field_stands_for_the_fields_inside_it(#[values("cache.**", "cache.user")] field: &str) {
    assert_eq!(ids(&sweep_scaler(field, &[])), ["toy_scaler.cache.never-settles"]);
}

#[rstest]
fn fields_that_share_their_code_share_a_finding(#[values("first|second", "second")] field: &str) {
    assert_eq!(ids(&sweep_scaler(field, &[])), ["toy_scaler.first.not-removed"]);
}

#[test]
fn an_update_that_a_rule_expects_the_server_to_refuse_is_a_note_unless_it_is_known() {
    let result = sweep_scaler("size", &[]);
    assert_eq!((ids(&result), result.notes().collect()), (vec![], vec![("toy_scaler.size", "it is not bound")]));
    let id = "toy_scaler.size.update-fails";
    assert_eq!(ids(&sweep_scaler("size", &[id])), [id]);
}

fn with_checks<'a>(field: &'a str, known: &'a [&'a str]) -> Options<'a> {
    Options { resource: Some("toy_scaler"), field: Some(field), known, checks: Checks::all(), ..Options::default() }
}

#[rstest]
fn the_findings_of_optional_checks_are_named_by_cause_and_bring_only_their_own_check(
    #[values("down", "behavior")] field: &str,
) {
    let known = ["toy_scaler.behavior.down.window.faithful"];
    let result = sweep(with_checks(field, &known));
    let findings = result.findings();
    let files = findings.iter().map(|it| &it.confirmation.file).filter(|it| it.checks.includes(Invariant::Faithful));
    let files: Vec<_> = files.map(|it| (it.id.as_str(), it.checks.iter().count(), it.modules.len())).collect();
    assert_eq!(files, [(known[0], 1, 1)]);
}

#[test]
fn an_unplanned_value_is_one_finding_with_the_stray_value_that_it_leaves() {
    let result = sweep(with_checks("down", &[]));
    let of_window = ids(&result).into_iter().filter(|id| id.contains("window"));
    assert_eq!(Vec::from_iter(of_window), ["toy_scaler.behavior.down.window.stray-value"]);
}

#[rstest]
fn a_fault_of_every_update_is_one_finding_whichever_field_shows_it(
    #[values("first", "behavior", "toy_scaler.**")] field: &str,
) {
    let result = sweep(with_checks(field, &[]));
    let recovery: BTreeSet<_> = ids(&result).into_iter().filter(|id| id.ends_with("recovery")).collect();
    assert_eq!(recovery, ["toy_scaler.recovery", "toy_scaler.first.recovery"].into());
}

#[test]
fn a_check_that_could_not_be_made_is_listed_and_fixes_no_known_failure() {
    let known = ["toy_scaler.first.import", "toy_scaler.second.import"];
    let result = sweep(with_checks("first|second", &known));
    assert_eq!(Vec::from_iter(result.unchecked().map(|it| it.reason)), ["for toy_scaler.first: it has no id"]);
    assert_eq!(Vec::from_iter(result.fixed(&blank()).into_iter().map(|it| it.scenario)), [known[1]]);
    assert_eq!(sweep_scaler("second", &known).fixed(&blank()), [], "the check was off");
}
