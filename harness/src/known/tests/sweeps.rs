//! The reasons of a sweep's entries, whose ids and errors change with the provider.

use super::*;

#[test]
fn an_entry_keeps_its_reason_when_the_provider_rewords_the_error() {
    let saved = one_entry(4, "*", "{ invariant: applies, kind: error, error: it is wrong }");
    let reworded = ScenarioResult {
        tags: vec![tfconform_sweep::TAG.to_owned()],
        findings: vec![Finding::of_error(Invariant::Applies, 1, "it is not right")],
        ..under("tofu@1.11.5", &[])
    };
    let text = saved.bless(&[reworded]);
    assert!(
        text.contains("it is not right") && text.matches("reason:").count() == 1 && text.contains("Mine."),
        "{text}"
    );
}

/// A sweep's result for a field of `a_type.spec`. It has a finding if there are `paths`.
fn swept(field: &str, paths: &[&str]) -> ScenarioResult {
    let id = format!("a_type.spec.{field}.not-removed");
    let members = if paths.is_empty() { [].into() } else { [id.clone()].into() };
    ScenarioResult { tags: vec![tfconform_sweep::TAG.to_owned()], members, ..result(&id, "helm@3.1.2", paths) }
}

#[rstest]
#[case::one_cause(&["a_type.spec.right"], true)]
#[case::fixed(&[], false)]
fn two_entries_that_become_one_cause_keep_both_reasons(#[case] same_cause: &[&str], #[case] keeps_both: bool) {
    let saved = Saved::new("");
    let mut text = saved.bless(&[swept("left", &["/left"]), swept("right", &["/right"])]);
    let generated: Vec<String> = text.lines().filter(|line| line.contains("reason:")).map(str::to_owned).collect();
    for (line, reason) in generated.iter().zip(["Of the left.", "Of the right."]) {
        text = text.replacen(line.trim_start(), &format!("reason: {reason}"), 1);
    }
    fs::write(saved.path(), text).unwrap();

    let mut left = swept("left", &["/left"]);
    left.findings[0].same_cause = Some(same_cause.iter().map(ToString::to_string).collect());
    let text = saved.bless(&[left, swept("right", &[])]);
    assert!(text.contains("Of the left.") && !text.contains("right.not-removed"), "{text}");
    assert_eq!(text.contains("Of the right."), keeps_both, "{text}");
}
