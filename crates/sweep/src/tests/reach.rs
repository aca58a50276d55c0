//! Sweeps of a stand-in provider whose defects need a particular value, several fields, or a look at single steps.

use super::stand_in::single;
use crate::Worker;
use crate::causes::assign::Assignment;
use crate::scheduler::{End, Scheduler};
use crate::schema::provider::resource_types;
use crate::search::rejection::RejectionParser;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::json;
use tfconform_core::event::Events;
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::Finding;

use super::stand_in::{StandIn, blank, ids, optional};
use crate::{Budget, CaseEnding, CaseType, Selection, SeparateIds, Sweep, SweepResult};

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
    let differences = new.differences_from(&old, &BTreeSet::new());
    assert_eq!(
        Vec::from_iter(differences.iter().map(|it| (it.id.as_str(), it.modules.len()))),
        [("toy.size.not-changed-at-step-4", 4)]
    );
    assert!(old.differences_from(&new, &BTreeSet::new()).is_empty());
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
    let mut scheduler = Scheduler::new(plans, &parser, assignment, Some(Budget::alone(start, length)));
    let mut times = std::iter::repeat_n(start, tasks).chain(std::iter::repeat(start + length.mul_f64(0.8)));
    while let Some(task) = scheduler.take(End::First, times.next().unwrap()) {
        let ran = futures::executor::block_on({ provider }.run(&task.file, task.purpose())).unwrap();
        scheduler.absorb(task, ran.result, &ran.observed, &ran.experiments);
    }
    ids(&scheduler.close()).into_iter().map(str::to_owned).collect()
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
    let budget = Some(Budget::alone(Instant::now(), Duration::ZERO));
    let (selection, separate) = (&selection(&[]), &SeparateIds::default());
    let sweep = Sweep { selection, shard: None, separate, budget, events: &Events::new(|_| {}) };
    let result = futures::executor::block_on(sweep.run(&HEALTHY, |_, ()| Ok(()))).unwrap().0;
    let (_, counts) = result.endings().next().unwrap();
    assert_eq!((counts[CaseEnding::Run as usize], counts[CaseEnding::NotReached as usize]), (0, 4));
    assert_eq!(result.coverage().skipped.len(), 4);
    assert!(result.without_findings(&blank(), "").iter().all(|it| it.ending.reason().is_some()));
}
