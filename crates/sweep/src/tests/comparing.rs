//! Comparisons of two stand-ins for a provider, each of which is a function from a configuration to an object.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::event::Events;
use tfconform_core::executor::{JobReport, Purpose};
use tfconform_core::hcl::Config;
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::ObjectId;
use tfconform_core::object::diff::differences;
use tfconform_core::observation::{Behaviour, Call, Occasion, Probes, Record, Snapshot, StepObservation};
use tfconform_core::verdict::{Finding, Location, Outcome, ScenarioResult};

use super::stand_in::{blank, optional, single};
use crate::{Bench, Budget, CaseType, Cell, Compared, Comparison, ScenarioFile, Seat, Selection};

#[derive(Clone, Copy)]
struct Build {
    /// Changes the block of the type `toy`.
    schema: fn(&mut Value),
    /// Changes the fields that it sends, given those that the object had.
    sends: fn(&mut Value, Option<&Value>),
}

const SOUND: Build = Build { schema: |_| {}, sends: |_, _| {} };

impl Build {
    /// The objects after each step. Without `history`, each step is a fresh create.
    fn apply(&self, file: &ScenarioFile, has_history: bool) -> Vec<Snapshot> {
        let mut steps: Vec<Snapshot> = Vec::new();
        for module in &file.modules {
            let mut live = Snapshot::new();
            for mut resource in Config::parse(module).unwrap().literal_resources().unwrap() {
                let mut object = json!({"apiVersion": "v1", "kind": "Toy", "metadata": {"name": resource.name}});
                let id = ObjectId::of(&object);
                let before = if has_history { steps.last().and_then(|it| it.get(&id)) } else { None };
                if let Some(block) = resource.body.pointer("/limits/0").cloned() {
                    resource.body["limits"] = block;
                }
                (self.sends)(&mut resource.body, before);
                for (name, value) in resource.body.as_object().unwrap().iter().filter(|(_, it)| !it.is_null()) {
                    object[name] = value.clone();
                }
                live.insert(id, object);
            }
            steps.push(live);
        }
        steps
    }
}

struct Builds([Build; 2]);

impl Bench for Builds {
    fn blank(&self, cell: Cell) -> ScenarioResult {
        ScenarioResult { provider: format!("toy@{}", cell.0), ..blank() }
    }

    fn simulates_nodes(&self, _: Cell) -> bool {
        true
    }

    fn seats(&self, _: Cell, _: usize) -> usize {
        2
    }

    fn say(&self, _: &str) {}

    async fn provider_schema(&self, cell: Cell) -> Result<Value, Fault> {
        let attributes = json!({
            "name": {"type": "string", "required": true}, "size": optional("string"), "mode": optional("string"),
            "labels": optional(json!(["map", "string"])), "token": {"type": "string", "optional": true, "sensitive": true},
        });
        let limits = single(0, json!({"attributes": {"cpu": optional("string")}}));
        let mut block = json!({"attributes": attributes, "block_types": {"limits": limits}});
        (self.0[cell.0].schema)(&mut block);
        Ok(json!({"resource_schemas": {"toy": {"block": block}}}))
    }

    async fn openapi(&self, _: Cell, _: &str) -> Result<Option<Value>, Fault> {
        Ok(None)
    }

    /// It checks only that an update leaves what a fresh create does.
    async fn run(&self, _: Seat, cell: Cell, file: &ScenarioFile, _: Purpose) -> Result<JobReport, Fault> {
        let build = self.0[cell.0];
        let mut report = JobReport::of(ScenarioResult { scenario: file.id.clone(), ..self.blank(cell) });
        for (index, (live, fresh)) in build.apply(file, true).into_iter().zip(build.apply(file, false)).enumerate() {
            for (id, object) in &live {
                for difference in differences(object, &fresh[id]) {
                    let mut finding = Finding::new(Invariant::Update, index + 1, "wrong-value", "it differs");
                    finding.path = Location::of(&difference.path);
                    finding.resource = Some(id.name.clone());
                    report.result.findings.push(finding);
                }
            }
            let before = report.observed.steps.last().map_or(Snapshot::new(), |step| step.live.clone());
            report.observed.steps.push(StepObservation { before, live, ..StepObservation::default() });
        }
        Ok(report)
    }

    async fn observe(
        &self,
        _: Seat,
        builds: [(Cell, &ScenarioFile); 2],
        _: &Probes,
        _: Purpose,
    ) -> Result<[Behaviour; 2], Fault> {
        tokio::task::yield_now().await;
        Ok(builds.map(|(cell, file)| {
            let mut writers = BTreeMap::new();
            let mut records = Vec::new();
            for (step, live) in self.0[cell.0].apply(file, true).into_iter().enumerate() {
                writers.extend(live.keys().map(|id| (id.clone(), ["toy".to_owned()].into())));
                records.push(Record { live, ..Record::new(step, Occasion::Apply, Call::default()) });
            }
            Behaviour { records, writers, fault: None }
        }))
    }
}

fn compare_with(builds: [Build; 2], budget: Option<Budget>, allows_breaking: bool) -> Compared {
    let hints = Document::new("hints", r#"resources: [{ type: toy, base: { name: "{name}" } }]"#);
    let mut selection = Selection::parse(&[], &[], &[hints]).unwrap();
    selection.case_types = CaseType::ALL.into();
    let events = &Events::new(|_| {});
    let comparison =
        Comparison { selection: &selection, cells: [Cell(0), Cell(1)], shard: None, budget, allows_breaking, events };
    let (compared, error) = futures::executor::block_on(comparison.run(&Builds(builds))).unwrap();
    assert!(error.is_none());
    compared
}

/// Each verdict as its direction and its id.
fn verdicts(old: Build, new: Build) -> Vec<String> {
    let compared = compare_with([old, new], None, false);
    compared.verdicts.iter().map(|it| format!("{:?} {}", it.change.change, it.change.scenario)).collect()
}

fn keeps_the_size(sent: &mut Value, before: Option<&Value>) {
    if let Some(before) = before
        && sent["size"].is_null()
    {
        sent["size"] = before["size"].clone();
    }
}

#[test]
fn a_build_that_does_the_same_is_unchanged_whatever_its_defects() {
    let flawed = Build { sends: keeps_the_size, ..SOUND };
    assert_eq!(verdicts(SOUND, SOUND), ["Unchanged toy"]);
    assert_eq!(verdicts(flawed, flawed), ["Unchanged toy"]);
}

#[test]
fn a_defect_is_one_regression_and_its_repair_is_a_fix() {
    let flawed = Build { sends: keeps_the_size, ..SOUND };
    assert_eq!(verdicts(SOUND, flawed), ["Regressed toy.size.not-removed"]);
    assert_eq!(verdicts(flawed, SOUND), ["Fixed toy.size.not-removed", "Unchanged toy"]);
}

#[test]
fn a_new_default_is_named_after_its_field_though_every_case_shows_it() {
    let sends = |sent: &mut Value, _: Option<&Value>| {
        if sent["mode"].is_null() {
            sent["mode"] = "Fast".into();
        }
    };
    let builds = [SOUND, Build { sends, ..SOUND }];
    assert_eq!(verdicts(builds[0], builds[1]), ["Regressed toy.mode.compatible"]);
    let allowed = compare_with(builds, None, true);
    assert!(allowed.verdicts[0].is_breaking() && !allowed.verdicts.iter().any(|verdict| verdict.fails()));
}

#[test]
fn an_update_that_wipes_another_field_is_found() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if before.is_some_and(|it| it["size"] != sent["size"] && it["mode"] == sent["mode"]) {
            sent["mode"] = Value::Null;
        }
    };
    assert_eq!(verdicts(SOUND, Build { sends, ..SOUND }), ["Regressed toy.mode.stray-value"]);
}

#[test]
fn the_value_of_a_key_with_a_slash_is_changed() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        let pointer = "/labels/sweep.invalid~1a";
        if let Some((now, was)) = sent.pointer_mut(pointer).zip(before.and_then(|it| it.pointer(pointer))) {
            *now = was.clone();
        }
    };
    assert_eq!(verdicts(SOUND, Build { sends, ..SOUND }), ["Regressed toy.labels.sequence-not-changed"]);
}

#[rstest]
#[case::gone(|block: &mut Value| _ = block["attributes"].as_object_mut().unwrap().remove("size"), "size")]
#[case::required(|block: &mut Value| block["attributes"]["size"] = json!({"type": "string", "required": true}), "size")]
#[case::exposed(|block: &mut Value| block["attributes"]["token"] = optional("string"), "token")]
#[case::other_type(|block: &mut Value| block["attributes"]["labels"] = optional("string"), "labels")]
fn a_schema_that_takes_less_or_hides_less_is_one_finding(#[case] schema: fn(&mut Value), #[case] field: &str) {
    assert_eq!(verdicts(SOUND, Build { schema, ..SOUND }), [format!("Regressed toy.{field}.compatible")]);
}

#[test]
fn a_block_that_has_become_an_attribute_is_still_compared() {
    let schema = |block: &mut Value| {
        let nested = json!({"nesting_mode": "single", "attributes": {"cpu": optional("string")}});
        block["attributes"]["limits"] = json!({"nested_type": nested, "optional": true});
        block["block_types"] = json!({});
    };
    assert_eq!(verdicts(SOUND, Build { schema, ..SOUND }), ["Regressed toy.limits.compatible"]);
    let sends = |sent: &mut Value, _: Option<&Value>| {
        if let Some(cpu) = sent.pointer_mut("/limits/cpu") {
            *cpu = "0".into();
        }
    };
    let both = ["Regressed toy.limits.compatible", "Regressed toy.limits.cpu.compatible"];
    assert_eq!(verdicts(SOUND, Build { schema, sends }), both);
}

#[test]
fn a_defect_in_a_new_field_is_a_regression() {
    let old = Build { schema: |block| _ = block["attributes"].as_object_mut().unwrap().remove("size"), ..SOUND };
    assert_eq!(verdicts(old, SOUND), ["Unchanged toy"]);
    assert_eq!(verdicts(old, Build { sends: keeps_the_size, ..SOUND }), ["Regressed toy.size.not-removed"]);
}

#[test]
fn a_budget_that_ends_before_the_quick_pass_gives_no_verdict() {
    let compared = compare_with([SOUND; 2], Some(Budget::new(Instant::now(), Duration::ZERO)), false);
    let outcomes: Vec<Outcome> = compared.verdicts.iter().map(|verdict| verdict.results[1].outcome()).collect();
    assert_eq!(outcomes, [Outcome::Error]);
}
