//! Sweeps of a stand-in provider whose defects need a particular value, several fields, or a look at single steps.

use super::stand_in::single;
use crate::causes::assign::Assignment;
use crate::causes::groups::SeparateIds;
use crate::scheduler::{End, Scheduler};
use crate::schema::provider::resource_types;
use crate::search::rejection::RejectionParser;
use crate::workers::Sweep;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::json;
use tfconform_core::event::Events;
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::Finding;

use super::stand_in::{StandIn, blank, ids, optional};
use crate::{Bench, Budget, CaseEnding, CaseType, Cell, MatrixSweep, Seat, Selection, SweepResult};

const HINTS: &str = r#"
resources: [{ type: toy, base: { name: "{name}" } }]
fields: [{ at: size, particular: [5%] }]
"#;

const HEALTHY: StandIn = StandIn {
    schema: || {
        let attributes = json!({
            "name": {"type": "string", "required": true}, "size": optional("string"), "mode": optional("string"),
            "zone": optional("string"), "hosts": optional(json!(["list", "string"])),
        });
        json!({"toy": {"block": {"attributes": attributes}}})
    },
    findings: |_, _, _| Vec::new(),
    unchecked: |_, _| None,
    workers: 2,
};

fn wrong_if(holds: bool, invariant: Invariant, path: &str) -> Vec<Finding> {
    Vec::from_iter(holds.then(|| Finding { path: Some(path.into()), ..Finding::of_error(invariant, 0, "") }))
}

fn selection(kinds: &[CaseType]) -> Selection {
    let mut selection = Selection::parse(&[], &[], &[Document::new("hints", HINTS)]).unwrap();
    selection.case_types.extend(kinds);
    selection
}

fn sweep(provider: StandIn, kinds: &[CaseType]) -> SweepResult {
    provider.sweep(&selection(kinds), None, &SeparateIds::default())
}

#[test]
fn a_particular_value_and_equal_items_each_have_an_id_of_their_own() {
    let findings = |_: &_, _: Option<&str>, text: &str| {
        let hosts = Vec::from_iter(
            text.lines().filter(|it| it.contains("hosts")).flat_map(|it| it.split('"').skip(1).step_by(2)),
        );
        let is_repeated = matches!(hosts[..], [a, b] if a == b);
        [
            wrong_if(text.contains("5%"), Invariant::ZeroDiff, "size"),
            wrong_if(is_repeated, Invariant::ZeroDiff, "hosts"),
        ]
        .concat()
    };
    let provider = StandIn { findings, ..HEALTHY };
    assert_eq!(ids(&sweep(provider, &[])), [""; 0]);
    let found = sweep(provider, &[CaseType::Particular, CaseType::Together]);
    assert_eq!(ids(&found), ["toy.hosts.equal-never-settles", "toy.size.value-never-settles"]);
}

#[test]
fn a_sequence_is_shrunk_to_the_fields_and_steps_that_it_needs() {
    let findings = |_: &_, _: Option<&str>, text: &str| {
        wrong_if(text.contains("size") && text.contains("mode"), Invariant::ZeroDiff, "size")
    };
    let provider = StandIn { findings, ..HEALTHY };
    assert_eq!(ids(&sweep(provider, &[])), [""; 0]);
    let mut found = 0;
    for seed in 0..8 {
        let mut selection = selection(&[CaseType::Sequence]);
        selection.seed = seed;
        let result = provider.sweep(&selection, None, &SeparateIds::default());
        for finding in result.findings() {
            let file = &finding.confirmation.file;
            assert_eq!((file.id.as_str(), file.modules.len()), ("toy.size.sequence-never-settles", 1));
            assert!(!file.text.contains("zone") && !file.text.contains("hosts"), "{}", file.text);
            found += 1;
        }
    }
    assert!(found >= 4, "{found}");
}

#[test]
fn a_fault_that_both_providers_have_does_not_hide_one_at_a_later_step() {
    fn stays(before: Option<&str>, after: &str, also_on_change: bool) -> Vec<Finding> {
        let had = before.is_some_and(|it| it.contains("size") && it != after);
        wrong_if(had && (also_on_change || !after.contains("size")), Invariant::Update, "/size")
    }
    let old = sweep(StandIn { findings: |_, before, after| stays(before, after, false), ..HEALTHY }, &[]);
    let new = sweep(StandIn { findings: |_, before, after| stays(before, after, true), ..HEALTHY }, &[]);
    assert_eq!(ids(&old), ids(&new));
    let members = |it: &SweepResult| it.findings()[0].ids();
    assert_eq!(Vec::from_iter(&members(&new) - &members(&old)), ["toy.size.not-removed-at-step-4"]);
}

#[test]
fn an_attribute_is_also_set_to_the_default_that_a_fresh_create_shows() {
    let findings = |_: &_, before: Option<&str>, text: &str| {
        let is_removal = before.is_some_and(|it| it.contains("mode")) && !text.contains("mode");
        let stays = wrong_if(is_removal, Invariant::Removal, "/mode");
        let stays = Vec::from_iter(stays.into_iter().map(|it| Finding { expected: "Fast".into(), ..it }));
        [stays, wrong_if(text.contains("Fast"), Invariant::ZeroDiff, "mode")].concat()
    };
    let found = sweep(StandIn { findings, ..HEALTHY }, &[CaseType::Particular]);

    assert!(found.parts[0].1.shown.iter().any(|it| it.built.bodies[0].resource("toy", "a").contains("Fast")));
}

/// The ids of a sweep whose time for searching is over after so many tasks.
fn ids_when_cut(provider: StandIn, tasks: usize) -> Vec<String> {
    let (selection, separate, parser) = (selection(&[]), SeparateIds::default(), RejectionParser::new().unwrap());
    let declared = resource_types(&json!({"resource_schemas": (provider.schema)()})).unwrap();
    let plans = selection.plans(vec![selection.target("toy", &declared["toy"], None)], |_| true);
    let (start, length) = (Instant::now(), Duration::from_secs(100));
    let assignment = Assignment { hints: &selection.hints, separate: &separate };
    let mut scheduler = Scheduler::new(plans, &parser, assignment, Some(Budget::new(start, length)));
    let mut times = std::iter::repeat_n(start, tasks).chain(std::iter::repeat(start + length.mul_f64(0.8)));
    while let Some(task) = scheduler.take(End::First, times.next().unwrap()) {
        let ran = futures::executor::block_on(provider.run(Seat(0), Cell(0), &task.file, task.purpose())).unwrap();
        scheduler.absorb(task, ran.result, &ran.observed, &ran.experiments);
    }
    ids(&scheduler.close(&|_, _, _| true)).into_iter().map(str::to_owned).collect()
}

#[test]
fn a_finding_has_the_same_id_wherever_a_budget_cuts_the_search() {
    let schema = || {
        let blocks = json!({"options": single(0, json!({"attributes": {"size": optional("string")}}))});
        json!({"toy": {"block": {"attributes": {"name": {"type": "string", "required": true}}, "block_types": blocks}}})
    };
    let findings =
        |_: &_, _: Option<&str>, text: &str| wrong_if(text.contains("options {}"), Invariant::ZeroDiff, "options");
    let provider = StandIn { schema, findings, ..HEALTHY };
    assert_eq!(ids_when_cut(provider, 1), [""; 0]);
    for tasks in 2..6 {
        assert_eq!(ids_when_cut(provider, tasks), ["toy.options.empty-never-settles"], "{tasks}");
    }
}

#[test]
fn what_a_budget_leaves_out_is_counted_and_gives_no_pass() {
    let budget = Some(Budget::new(Instant::now(), Duration::ZERO));
    let (selection, separate) = (&selection(&[]), &SeparateIds::default());
    let sweep =
        Sweep { selection, shard: None, separate, budget, events: &Events::new(|_| {}), counts: &|_, _, _| true };
    let result = futures::executor::block_on(sweep.run(&HEALTHY, Cell(0), |_, _| Ok(()))).unwrap().0;
    let (_, counts) = result.endings().next().unwrap();
    assert_eq!((counts[CaseEnding::Run as usize], counts[CaseEnding::NotReached as usize]), (0, 4));
    assert_eq!(result.coverage().skipped.len(), 4);
    assert!(result.without_findings(&blank(), "").iter().all(|it| it.ending.reason().is_some()));
}

#[test]
fn a_field_is_changed_while_its_siblings_hold_values() {
    let findings = |_: &_, before: Option<&str>, text: &str| {
        let size_is_changed = before.is_some_and(|it| it.contains(r#"size = "a"#)) && text.contains(r#"size = "b"#);
        wrong_if(size_is_changed && text.contains("zone"), Invariant::Update, "/zone")
    };
    let provider = StandIn { findings, ..HEALTHY };
    assert_eq!(ids(&sweep(provider, &[])), [""; 0]);
    let found = sweep(provider, &[CaseType::Siblings]);
    assert_eq!(ids(&found), ["toy.zone.sequence-not-changed"]);
    assert_eq!(found.findings()[0].confirmation.file.modules.len(), 2);
}

#[test]
fn a_value_is_changed_to_one_that_differs_only_in_case() {
    let findings = |_: &_, before: Option<&str>, text: &str| {
        let is_suppressed = before.is_some_and(|it| it != text && it.eq_ignore_ascii_case(text));
        wrong_if(is_suppressed && text.contains("zone"), Invariant::Update, "/zone")
    };
    let provider = StandIn { findings, ..HEALTHY };
    assert_eq!(ids(&sweep(provider, &[])), [""; 0]);
    assert_eq!(ids(&sweep(provider, &[CaseType::Transitions])), ["toy.zone.sequence-not-changed"]);
}

/// The ids of a sweep that a file with these ids judges.
fn gated(
    provider: StandIn,
    mut selection: Selection,
    known: &BTreeSet<String>,
    budget: Option<Budget>,
) -> BTreeSet<String> {
    selection.is_gated = true;
    let events = &Events::new(|_| {});
    let sweep = MatrixSweep { selection: &selection, shard: None, budget, events, known: vec![known.clone()] };
    let (all, ended) = futures::executor::block_on(sweep.run(&provider, |_| Ok(())));
    ended.unwrap();
    all[0].sweep.findings().iter().map(|found| found.confirmation.file.id.clone()).collect()
}

#[test]
fn a_gate_with_time_to_spare_finds_nothing_that_its_blessing_did_not() {
    let findings = |_: &_, _: Option<&str>, text: &str| {
        wrong_if(["size", "mode", "zone"].iter().all(|name| text.contains(name)), Invariant::ZeroDiff, "size")
    };
    let provider = StandIn { findings, ..HEALTHY };
    let blessed = gated(provider, selection(&CaseType::ALL), &BTreeSet::new(), None);
    let budget = Budget::new(Instant::now(), Duration::from_secs(3600));
    assert!(!blessed.is_empty());
    assert!(gated(provider, selection(&CaseType::ALL), &blessed, Some(budget)).is_subset(&blessed));
}

#[test]
fn a_gate_on_one_type_gives_a_cause_the_id_that_it_has_in_the_whole_sweep() {
    let schema = || {
        let options = single(1, json!({"attributes": {"size": optional("string"), "mode": optional("string")}}));
        let block =
            json!({"attributes": {"name": {"type": "string", "required": true}}, "block_types": {"pod": options}});
        json!({"first": {"block": block}, "second": {"block": block}})
    };
    let findings =
        |_: &_, _: Option<&str>, text: &str| wrong_if(text.contains("size"), Invariant::ZeroDiff, "pod[0].size");
    let provider = StandIn { schema, findings, ..HEALTHY };
    let hints = r#"{resources: [{type: first, base: {name: "{name}"}}, {type: second, base: {name: "{name}"}}],
        fields: [{at: pod, independent: true, prefer: [mode]}]}"#;
    let of = |types: &[String]| Selection::parse(types, &[], &[Document::new("hints", hints)]).unwrap();
    let blessed = gated(provider, of(&[]), &BTreeSet::new(), None);
    assert_eq!(blessed, ["first.pod.size.never-settles".to_owned()].into());
    assert_eq!(gated(provider, of(&["second".to_owned()]), &blessed, None), blessed);
}
