use std::path::Path;

use rstest::rstest;

use super::*;

const APPLY: &str = "steps:\n  - apply: |\n      resource \"kubernetes_x\" \"y\" {\n        n = 1\n      }\n";

fn parse(text: &str) -> Result<Scenario, String> {
    Scenario::parse(Path::new("s.yaml"), text).map_err(|error| error.to_string())
}

#[rstest]
#[case("  - remvoe: a.b", "s.yaml:6:5: unknown key `remvoe` (did you mean `remove`?)")]
#[case("  - apply: { fiel: a }", "s.yaml:6:14: unknown key `fiel` (did you mean `file`?)")]
#[case("  - remove: kubernetes_x.y.m", "s.yaml:6:5: `kubernetes_x.y.m` matches nothing")]
#[case("  - remove: a..b", "is not a path")]
#[case("  - apply: |\n      locals {\n        a = = 1\n      }", "s.yaml:8:13: invalid HCL")]
#[case("  - apply: { file: none.tf }", "s.yaml:6:5: cannot read none.tf")]
#[case("  - replan: 0", "s.yaml:6:5: `replan` takes 1 to 100")]
#[case("  - replan: two", "expected a whole number")]
#[case("  - replan:\u{a0}1", "line 6 has a no-break space")]
#[case("  - replan: 1\n    delete: A/b", "exactly one of apply")]
#[case("  - expect: { plan: none }", "and has 0")]
#[case("  - delete: web", "is not an object")]
#[case("  - webhook: { kind: Pod }", "exactly one of merge")]
#[case("  - set: { at: kubernetes_x.y.n, hcl: \"blue\" }", "for a string, write hcl: '\"blue\"'")]
#[case("  - set: { at: kubernetes_x.y.n, hcl: \"nginx:1.27\" }", "for a string, write hcl: '\"nginx:1.27\"'")]
#[case("  - set: { at: kubernetes_x.y.n, hcl: \"it's on\" }", "for a string, write hcl: '\"it''s on\"'")]
#[case(
    "  - apply: main.tf",
    "s.yaml:6:12: `main.tf` is read as HCL, and not as a file's name (for a file, write { file: main.tf }"
)]
#[case("  - add: { hcl: ../more.tf }", "write { file: ../more.tf }")]
#[case("  - set: { at: kubernetes_x.y.n, hcl: { a = 1 } }", "put it in single quotes")]
#[case("  - provider: helm@3.1.2", "does not use the provider `helm`")]
#[case("  - import: { to: a.b, id: c, hcl: '' }", "`a.b` is not a resource")]
#[case("  - add: { hcl: 'variable \"v\" {}' }", "variable \"v\" has no default")]
#[case("  - add: { hcl: 'provider \"kubernetes\" { host = \"h\" }' }", "could reach another cluster")]
#[case("    expect: { error: '(' }", "unclosed group")]
#[case("    expect: { live: [{ object: A/b, lacks: [spec.x] }] }", "is not a JSON pointer")]
#[case("    waive: { removal: '' }", "needs a reason")]
#[case("    waive: { remval: x }", "remval")]
#[case("requires: { provider: new }", "is not a version range")]
#[case("files: [..]", "does not end in a name")]
#[case("files: [a/main.tf]", "part of the root module")]
#[case("setup: [{ kind: Pod }]", "has no `apiVersion`")]
#[case("checks: drfit", "did you mean `drift`?")]
#[case("checks: [core, drfit]", "did you mean `drift`?")]
#[case("steps: []", "s.yaml:6:1")]
fn bad_input_is_explained_at_its_place(#[case] more: &str, #[case] message: &str) {
    let error = parse(&format!("{APPLY}{more}\n")).unwrap_err();
    assert!(error.contains(message) && error.starts_with("s.yaml:"), "{error}");
}

#[rstest]
#[case("3", "3")]
#[case("false", "false")]
#[case("null", "null")]
#[case("[]", "[]")]
#[case("'\"blue\"'", "\"blue\"")]
#[case("local.n", "local.n")]
fn set_takes_what_yaml_has_already_read(#[case] yaml: &str, #[case] hcl: &str) {
    let scenario = parse(&format!("{APPLY}  - set: {{ at: kubernetes_x.y.n, hcl: {yaml} }}\n")).unwrap();
    assert!(scenario.steps[1].config.to_string().contains(&format!("n = {hcl}\n")));
}

/// The run has `import` on by default, and `--check` has named `wait`.
#[rstest]
#[case("", "import wait")]
#[case("checks: core", "wait")]
#[case("checks: [core, drift]", "drift wait")]
#[case("checks: [drift]", "drift import wait")]
#[case("checks: drift", "drift import wait")]
#[case("checks: []", "import wait")]
fn a_scenario_that_names_core_does_without_the_default_checks(#[case] key: &str, #[case] made: &str) {
    use crate::invariant::{Checks, Invariant};
    let on = Checks::from(vec![Invariant::Import, Invariant::Wait]);
    let checks = parse(&format!("{APPLY}{key}\n")).unwrap().checks.in_run(&on, &vec![Invariant::Wait].into());
    assert_eq!(checks.iter().map(|check| check.to_string()).collect::<Vec<_>>().join(" "), made);
}

#[test]
fn the_step_past_the_limit_is_refused_before_any_is_worked_out() {
    let steps = |count: usize| "  - replan: 1\n".repeat(count);
    assert_eq!(parse(&format!("{APPLY}{}", steps(999))).unwrap().steps.len(), 1000);
    let error = parse(&format!("{APPLY}  - remove: no.such\n{}", steps(999))).unwrap_err();
    assert!(error.starts_with("s.yaml:1005:5: the scenario has more than the limit of 1000 steps"), "{error}");
}

#[test]
fn steps_share_what_they_do_not_change() {
    let added =
        "  - add: { hcl: 'resource \"kubernetes_x\" \"z\" { n = 1 }' }\n  - set: { at: kubernetes_x.z.n, hcl: 2 }\n";
    let scenario = parse(&format!("{APPLY}{added}")).unwrap();
    let block = |step: usize, at: usize| std::ptr::from_ref(&*scenario.steps[step].config.nodes()[at]);
    assert!(block(0, 0) == block(2, 0) && block(1, 1) != block(2, 1));
}
