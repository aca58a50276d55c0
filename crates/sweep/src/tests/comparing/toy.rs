//! A stand-in for a provider: a function from a configuration to an object, with hooks that give it defects.

use std::collections::BTreeMap;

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
use tfconform_core::verdict::{Finding, Location, ScenarioResult};

use crate::tests::stand_in::{blank, optional, single};
use crate::{Bench, Budget, CaseType, Cell, Compared, Comparison, ScenarioFile, Seat, Selection};

#[derive(Clone, Copy)]
pub struct Build {
    /// Changes the block of the type `toy`.
    pub schema: fn(&mut Value),
    /// Changes the fields that it sends, given those that the object had.
    pub sends: fn(&mut Value, Option<&Value>),
    /// Changes the provider's whole schema.
    pub declares: fn(&mut Value),
    /// Changes what is recorded of it.
    pub behaves: fn(&ScenarioFile, &mut Behaviour),
    /// Changes its plan for the old build's state.
    pub takes_over: fn(&ScenarioFile, &mut Call),
    /// Changes what the checks report.
    pub reports: fn(&ScenarioFile, &mut JobReport),
    /// How many cases run at once, if it is the new build.
    pub seats: usize,
}

pub const SOUND: Build = Build {
    schema: |_| {},
    sends: |_, _| {},
    declares: |_| {},
    behaves: |_, _| {},
    takes_over: |_, _| {},
    reports: |_, _| {},
    seats: 2,
};

const HINTS: &str = r#"
resources: [{ type: toy, aliases: [toy_old], base: { name: "{name}" } }]
waiting: { toy: [{ name: "{name}", size: awaited }] }
"#;

impl Build {
    /// The objects after each step. Without `history`, each step is a fresh create.
    fn apply(&self, file: &ScenarioFile, has_history: bool) -> Vec<Snapshot> {
        let mut steps: Vec<Snapshot> = Vec::new();
        for module in &file.modules {
            let mut live = Snapshot::new();
            for mut resource in Config::parse(module).unwrap().without_history().literal_resources().unwrap() {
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
        self.0[1].seats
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
        let mut schema = json!({"resource_schemas": {"toy": {"block": block}}});
        (self.0[cell.0].declares)(&mut schema);
        Ok(schema)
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
        (build.reports)(file, &mut report);
        Ok(report)
    }

    async fn observe(
        &self,
        _: Seat,
        builds: [(Cell, &ScenarioFile); 2],
        probes: &Probes,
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
            records.push(Record::new(0, Occasion::Replan, Call::default()));
            if probes.hands_over && cell.0 == 0 {
                let mut plan = Call::default();
                (self.0[1].takes_over)(file, &mut plan);
                records.push(Record::new(0, Occasion::Handover, plan));
            }
            let mut behaviour = Behaviour { records, writers, fault: None };
            (self.0[cell.0].behaves)(file, &mut behaviour);
            behaviour
        }))
    }
}

pub fn compare_with(builds: [Build; 2], budget: Option<Budget>, allows_breaking: bool) -> Compared {
    let hints = Document::new("hints", HINTS);
    let mut selection = Selection::parse(&[], &[], &[hints]).unwrap();
    selection.case_types = CaseType::ALL.into();
    selection.checks = [Invariant::Wait].into_iter().collect();
    let events = &Events::new(|_| {});
    let comparison =
        Comparison { selection: &selection, cells: [Cell(0), Cell(1)], shard: None, budget, allows_breaking, events };
    let (compared, error) = futures::executor::block_on(comparison.run(&Builds(builds))).unwrap();
    assert!(error.is_none());
    compared
}

/// Each verdict as its direction and its id.
pub fn verdicts(old: Build, new: Build) -> Vec<String> {
    let compared = compare_with([old, new], None, false);
    compared.verdicts.iter().map(|it| format!("{:?} {}", it.change.change, it.change.scenario)).collect()
}

/// The ids of the verdicts that fail.
pub fn failures(compared: &Compared) -> Vec<&str> {
    compared.verdicts.iter().filter(|it| it.fails()).map(|it| it.change.scenario.as_str()).collect()
}
