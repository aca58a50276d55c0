//! The built-in scenarios and the catalogue's remedies, on the stand-in.

use std::fs;

use tfconform_core::hcl::Node;
use tfconform_core::scenario::{Scenario, Source};
use tfconform_runner::files::Disk;

use crate::relay::PROVIDER;
use crate::stand_in::Changes;
use crate::support::fixture;
use crate::{REAL, ids, run, with_stand_in};

fn has_changed_field(block: &Node, changes: Changes) -> bool {
    block.children.iter().any(|child| match changes.field(child.effective_name()) {
        Some(field) => field.shape.is_some() || has_changed_field(child, field.inner),
        None => false,
    })
}

/// The built-in scenarios with a block that the stand-in has as an attribute.
fn affected() -> Vec<Scenario> {
    let is_affected =
        |resource: &Node| Changes::of(&resource.labels()[0]).is_some_and(|it| has_changed_field(resource, it));
    let mut all = Vec::new();
    for entry in walkdir::WalkDir::new(fixture("../../scenarios")).min_depth(2).max_depth(2) {
        let path = entry.unwrap().into_path();
        if path.is_dir() || path.parent().unwrap().ends_with("fixtures") {
            continue;
        }
        let scenario = Scenario::from_document(&Disk, &path, &Disk.document(&path).unwrap()).unwrap();
        if scenario.configs().flat_map(|config| config.blocks("resource")).any(is_affected) {
            all.push(scenario);
        }
    }
    all
}

pub fn each_built_in_one_that_has_a_changed_field_takes_any_syntax() {
    let all = affected();
    assert!(all.iter().any(|scenario| scenario.id == "pull-secret-last"), "the search for changed fields is broken");
    for scenario in all {
        assert!(scenario.takes_any_syntax(), "{} needs the tag any-syntax", scenario.id);
    }
}

pub fn a_failure_has_its_remedy_and_files_in_the_new_syntax() {
    let sandbox = with_stand_in(None);
    let ran = run(&sandbox, &format!("run --provider {PROVIDER} --filter pull-secret-last"), &[]);
    assert_eq!(ran.assert_exit(1).verdict("pull-secret-last"), "fail removal");
    assert_eq!(ran.result("pull-secret-last")["findings"][0]["defect"]["id"], "last-pull-secret");
    let saved = fs::read_to_string(sandbox.path("tfconform-out/pull-secret-last/step-2/main.tf")).unwrap();
    assert!(saved.contains("image_pull_secrets = ["), "{saved}");
}

/// The known failures are those of the real provider, and a finding more or less fails the run.
pub fn the_built_in_ones_give_their_known_findings() {
    let all = affected();
    let filters: String = all.iter().map(|scenario| format!(" --filter {}", scenario.id)).collect();
    let words = format!("run --provider {PROVIDER} --exact {filters} --known-failures");
    let ran = run(&with_stand_in(None), &words, &[fixture("../../results/known-failures.yaml")]);
    let [passed, known] = ["pass", "known-failure"].map(|outcome| ids(ran.assert_exit(0), outcome).len());
    assert!(passed > 0 && known > 0 && passed + known == all.len(), "{}", ran.text);
}

/// The remedied scenarios also show that the state of the real provider gives an empty plan.
pub fn the_remedies_work() {
    let words = format!("run --provider {PROVIDER} --tag any-syntax --check upgrade --upgrade-from {REAL}");
    let ran = run(&with_stand_in(None), &words, &[fixture("remedies")]);
    for id in ["last-pull-secret", "resources"] {
        assert_eq!(ran.result(id)["findings"][0]["defect"]["id"], id, "{}", ran.text);
        let remedied = ran.result(&format!("{id}-remedied"));
        assert_eq!(remedied["outcome"], "pass", "{}", ran.text);
        assert!(remedied["compared"]["upgrade"]["objects"].as_u64() > Some(0), "{}", ran.text);
    }
}
