mod engines;
mod suites;
mod sweeps;

use std::fs;

use proptest::prelude::*;
use rstest::rstest;
use tempfile::TempDir;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::scenario::Scenario;
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::outcome::{Ending, Refuser};
use tfconform_core::verdict::{Finding, Outcome};

use super::*;
use crate::report::samples::{ended, result};

const FILE: &str = r#"# Kept by the platform team.
format: 1
scenarios:
  # Reported upstream.
  limits:
    - provider: kubernetes
      versions: ">=2.7" # since the rewrite
      reason: >
        Limits are computed,
        so they stay.
      link: https://example.com/1
      findings:
        - { invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /a }
        - { invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /b }

  volume:
    - provider: kubernetes
      versions: 2.18.1
      findings:
        # The whole list.
        - invariant: removal # not update
          resource: kubernetes_pod_v1.web
          object: Pod/default/web
          path: /v
      reason: |
        The last one stays.
  # The end.
"#;

fn migrated() -> String {
    FILE.replace("format: 1", "format: 4\nchecks: []")
}

struct Saved(TempDir);

impl Saved {
    fn new(text: &str) -> Self {
        let saved = Self(tempfile::tempdir().unwrap());
        fs::write(saved.path(), text).unwrap();
        saved
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("known.yaml")
    }

    fn load(&self) -> KnownFailures {
        KnownFailures::load(&self.path(), false).unwrap()
    }

    fn bless(&self, results: &[ScenarioResult]) -> String {
        self.bless_with(results, &Scope::default())
    }

    fn bless_with(&self, results: &[ScenarioResult], scope: &Scope) -> String {
        self.load().bless(results, scope, None).unwrap();
        fs::read_to_string(self.path()).unwrap()
    }

    fn judged(&self, mut result: ScenarioResult) -> ScenarioResult {
        self.load().judge(&mut result);
        result
    }
}

#[rstest]
#[case::as_listed("limits", "kubernetes@3.1.0", &["/b", "/a"], Outcome::KnownFailure)]
#[case::a_build_is_newest("limits", "kubernetes@dev#2+helm@3.1.2", &["/a", "/b"], Outcome::KnownFailure)]
#[case::one_more("limits", "kubernetes@3.1.0", &["/a", "/b", "/c"], Outcome::Fail)]
#[case::another("limits", "kubernetes@3.1.0", &["/c"], Outcome::Fail)]
#[case::partly_fixed("limits", "kubernetes@3.1.0", &["/a"], Outcome::UnexpectedPass)]
#[case::fixed("limits", "kubernetes@3.1.0", &[], Outcome::UnexpectedPass)]
#[case::other_version("limits", "kubernetes@2.6.0", &["/a", "/b"], Outcome::Fail)]
#[case::other_provider("limits", "helm@3.1.0+kubernetes@3.1.0", &["/a", "/b"], Outcome::Fail)]
#[case::other_scenario("env", "kubernetes@3.1.0", &["/a", "/b"], Outcome::Fail)]
#[case::healthy("volume", "kubernetes@2.19.0", &[], Outcome::Pass)]
fn judging(#[case] id: &str, #[case] provider: &str, #[case] paths: &[&str], #[case] outcome: Outcome) {
    for text in [FILE.to_owned(), format!("\u{feff}{}", FILE.replace('\n', "\r\n")), FILE.replace('\n', "\r")] {
        let saved = Saved::new(&text);
        let judged = saved.judged(result(id, provider, paths));
        assert_eq!(judged.outcome(), outcome);
        assert_eq!(saved.judged(judged.clone()), judged);
    }
}

#[test]
fn the_invariant_has_to_match_too() {
    let mut result = result("volume", "kubernetes@2.18.1", &["/v"]);
    assert_eq!(Saved::new(FILE).judged(result.clone()).findings[0].known.as_deref(), Some("The last one stays."));
    result.findings[0].invariant = Invariant::Update;
    assert_eq!(Saved::new(FILE).judged(result).outcome(), Outcome::Fail);
}

#[rstest]
#[case(Ending::CutShort, &["/v"], Outcome::Error)]
#[case(Ending::CutShort, &["/new"], Outcome::Fail)]
#[case(Ending::CutShort, &[], Outcome::Error)]
#[case(Ending::NotApplicable, &[], Outcome::Skip)]
fn what_did_not_run_to_its_end_is_never_known_or_blessed(
    #[case] was: fn(String) -> Ending,
    #[case] paths: &[&str],
    #[case] is: Outcome,
) {
    let (saved, result) = (Saved::new(FILE), ended(result("volume", "kubernetes@2.18.1", paths), was, "etcd died"));
    let judged = saved.judged(result.clone());
    assert_eq!((judged.outcome(), judged.reason().as_deref()), (is, Some("etcd died")));
    assert_eq!(saved.bless(&[result, judged]), migrated());
}

#[test]
fn ids_are_those_of_one_version() {
    let known = Saved::new(FILE).load();
    assert_eq!(known.ids_for("kubernetes", &"2.18.1".parse().unwrap()), ["limits", "volume"]);
    assert_eq!(known.ids_for("kubernetes", &Version::Dev), ["limits"]);
}

#[rstest]
#[case("format: 1", "format: 5\nlater: 1", ":2:9: this tfconform reads formats 1 to 4, not 5")]
#[case("format: 1", "format: 2\nchecks: [drfit]", ":3:")]
#[case("format: 1", "format: 2\nupgrade_from: [helm@new]", "`new` is not a version")]
#[case("link:", "lnik:", ":11:7: unknown key `lnik` (did you mean `link`?)")]
#[case("2.18.1", "latest", "`latest` is not a version range")]
#[case("removal # not", "removed # not", ":21:")]
#[case("  volume:", "  limits:", ":16:")]
#[case("provider: kubernetes", "provider: kubernetes@3.1.0", ":6:7: `kubernetes@3.1.0` is not a provider's name")]
#[case(
    "\n        - { invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /a }\n        - { invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /b }",
    " []",
    "lists no findings"
)]
fn a_bad_file_is_refused_with_its_place(#[case] good: &str, #[case] bad: &str, #[case] message: &str) {
    let error = KnownFailures::load(&Saved::new(&FILE.replace(good, bad)).path(), true).unwrap_err();
    assert!(error.to_string().contains(message) && error.place.as_ref().unwrap().line > 0, "{error}");
}

#[test]
fn only_a_file_to_be_blessed_may_be_missing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new.yaml");
    assert!(KnownFailures::load(&path, false).is_err());
    assert_eq!(KnownFailures::load(&path, true).unwrap().scope().checks, None);
    assert!(KnownFailures::load(&path.join("below.yaml"), true).is_err());
    KnownFailures::load(&path, true)
        .unwrap()
        .bless(&[result("a", "helm@dev", &["/a"])], &Scope::default(), None)
        .unwrap();
    assert_eq!(KnownFailures::load(&path, false).unwrap().ids_for("helm", &Version::Dev), ["a"]);
}

#[test]
fn blessing_changes_only_the_lines_that_it_must() {
    insta::assert_snapshot!(Saved::new(FILE).bless(&[
        result("limits", "kubernetes@3.1.0", &["/a", "/new"]),
        result("env", "kubernetes@3.1.0", &["/e"]),
        result("volume", "kubernetes@2.18.1", &[]),
        result("zone", "kubernetes@3.1.0", &["/z"]),
    ]));
}

#[rstest]
fn a_version_joins_an_entry_with_the_same_findings(
    #[values("\n", "\r\n", "\r")] line_end: &str,
    #[values("", "\u{feff}")] mark: &str,
) {
    let text = format!("{mark}{}", FILE.replace('\n', line_end));
    let blessed = Saved::new(&text).bless(&[result("volume", "kubernetes@2.17.0", &["/v"])]);
    assert_eq!(
        blessed,
        text.replace("2.18.1", "\"2.18.1 || 2.17.0\"").replace("format: 1", &format!("format: 4{line_end}checks: []"))
    );
}

#[test]
fn an_entry_that_others_refer_to_changes_alone() {
    let saved = Saved::new(
        "format: 1\nscenarios:\n  a: &both # shared\n    - {provider: helm, versions: '>=1', reason: 'mine # too', \
         findings: [{invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /a}]}\n  b: *both\n",
    );
    let blessed = saved.bless(&[result("a", "helm@2.0.0", &[])]);
    assert!(blessed.contains("# shared") && blessed.contains("mine # too"), "{blessed}");
    assert_eq!(saved.load().ids_for("helm", &"2.0.0".parse().unwrap()), ["b"]);
}

#[test]
fn a_matrix_that_disagrees_is_not_blessed() {
    let saved = Saved::new(FILE);
    let elsewhere = ScenarioResult { cluster: "kind@1.34.3".into(), ..result("volume", "kubernetes@2.18.1", &[]) };
    let error = saved
        .load()
        .bless(&[result("volume", "kubernetes@2.18.1", &["/v"]), elsewhere], &Scope::default(), None)
        .unwrap_err();
    assert!(error.to_string().contains("`volume` was not blessed"), "{error}");
    assert_eq!(fs::read_to_string(saved.path()).unwrap(), migrated());
}

#[test]
fn a_blessed_run_passes_and_no_other_verdict_or_comment_changes() {
    const VERSIONS: [&str; 4] = ["kubernetes@2.6.0", "kubernetes@2.18.1", "kubernetes@3.1.0", "kubernetes@dev"];
    let id = prop_oneof![Just("limits".to_owned()), Just("volume".to_owned()), any::<String>()];
    let paths = proptest::sample::subsequence(vec!["/a", "/b", "/v", "a: [\"b\"] #\n\u{85}"], 0..4);
    let runs = proptest::collection::vec((id, proptest::sample::select(&VERSIONS[..]), paths), 1..4);
    let config = ProptestConfig { cases: 64, ..crate::seeded() };
    let outcome = proptest::test_runner::TestRunner::new(config).run(&runs, |runs| {
        let saved = Saved::new(FILE);
        for (id, provider, paths) in runs {
            let others = || {
                let (known, others) = (saved.load(), VERSIONS.iter().filter(|other| **other != provider));
                let mut results: Vec<_> = others.map(|other| result(&id, other, &paths)).collect();
                results.iter_mut().for_each(|result| known.judge(result));
                results
            };
            let before = others();
            let text = saved.bless(&[result(&id, provider, &paths)]);
            let expected = if paths.is_empty() { Outcome::Pass } else { Outcome::KnownFailure };
            prop_assert_eq!(saved.judged(result(&id, provider, &paths)).outcome(), expected);
            prop_assert_eq!(others(), before);
            prop_assert!(
                FILE.lines().filter_map(|line| line.split_once('#')).all(|(_, comment)| text.contains(comment))
            );
            prop_assert!(text.contains("scenarios:\n") && text.ends_with("  # The end.\n"), "written anew: {}", text);
        }
        Ok(())
    });
    outcome.unwrap();
}

/// A result of `web` with a finding that has no path.
fn failed(provider: &str, invariant: Invariant, resource: &str, message: &str) -> ScenarioResult {
    let finding = Finding { resource: Some(resource.to_owned()), ..Finding::of_error(invariant, 1, message) };
    ScenarioResult { findings: vec![finding], ..result("web", provider, &["/a"]) }
}

fn one_entry(format: u32, versions: &str, findings: &str) -> Saved {
    let entry = format!(
        "    - provider: helm\n      versions: '{versions}'\n      reason: Mine.\n      findings: [{findings}]\n"
    );
    Saved::new(&format!("format: {format} # keep\nscenarios:\n  web:\n{entry}"))
}

#[test]
fn a_loose_entry_covers_nothing_until_a_blessing_completes_it() {
    let saved = one_entry(1, ">=3", "{ invariant: applies }");
    let refused = |resource, message| failed("helm@3.1.2", Invariant::Applies, resource, message);
    let outcomes = || {
        [("a.x", "refused by 10.0.0.7:443"), ("a.x", "it timed out"), ("a.y", "refused by 10.0.0.7:443")]
            .map(|(resource, message)| saved.judged(refused(resource, message)).outcome())
    };
    let results = [refused("a.x", "refused by 127.0.0.1:40123")];
    assert_eq!(outcomes(), [Outcome::Fail; 3]);
    assert!(saved.load().hints(&results, None)[0].contains("--bless"));

    let blessed = saved.bless(&results);
    assert!(
        blessed.contains("error: refused by <address>") && blessed.matches("reason: Mine.").count() == 1,
        "{blessed}"
    );
    assert_eq!(outcomes(), [Outcome::KnownFailure, Outcome::Fail, Outcome::Fail]);
    assert_eq!((saved.load().hints(&results, None), saved.bless(&results)), (Vec::new(), blessed));
    assert_eq!(saved.judged(failed("helm@3.0.0", Invariant::Applies, "a.x", "other")).outcome(), Outcome::Fail);
}

#[rstest]
#[case("> 2.25", "2.25.2", false)]
#[case("<= 2.25", "2.25.2", true)]
#[case("~> 0.5", "0.9.0", false)]
fn a_range_of_format_1_keeps_its_meaning_through_a_blessing(
    #[case] versions: &str,
    #[case] version: Version,
    #[case] in_format_1: bool,
) {
    let covers = |saved: &Saved| !saved.load().ids_for("helm", &version).is_empty();
    let [old, new] = [1, 2].map(|format| {
        one_entry(
            format,
            versions,
            "{ invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /a }",
        )
    });
    assert_eq!([covers(&old), covers(&new)], [in_format_1, !in_format_1]);
    assert!(old.bless(&[result("other", "helm@9.0.0", &["/b"])]).starts_with("format: 4 # keep\n"));
    assert_eq!(covers(&old), in_format_1);
}

#[test]
fn a_file_keeps_every_check_that_it_was_blessed_with() {
    let saved = Saved::new(FILE);
    assert_eq!(saved.load().scope().checks, Some(Checks::default()));
    let drift = Scope { checks: Some(Checks::from_iter([Invariant::Drift])), ..Scope::default() };
    assert_eq!(saved.bless_with(&[], &drift), FILE.replace("format: 1\n", "format: 4\nchecks: [drift]\n"));

    let saved = Saved::new(&FILE.replace("scenarios:\n", "checks:\n  - drift # mine\nscenarios:\n"));
    let more = Scope {
        checks: Some(Checks::from_iter([Invariant::Import])),
        upgrade_from: vec!["registry:hashicorp/helm@2.17.0".parse().unwrap()],
        sweep_cases: ["zero".to_owned()].into(),
    };
    let blessed = saved.bless_with(&[], &more);
    assert!(
        blessed.contains("  # mine\nchecks: [drift, import]\n") && blessed.ends_with("  # The end.\n"),
        "{blessed}"
    );
    assert_eq!(saved.load().scope(), &drift.union(&more));
    assert_eq!(saved.bless(&[]), blessed);
}

#[rstest]
#[case::not_asked_for(false, None, false)]
#[case::not_possible(true, Some("a.x"), false)]
#[case::not_possible_elsewhere(true, Some("a.y"), true)]
#[case::made(true, None, true)]
fn only_a_check_that_was_made_can_show_a_fix(
    #[case] is_on: bool,
    #[case] unchecked: Option<&str>,
    #[case] is_fixed: bool,
) {
    let saved = one_entry(
        2,
        "*",
        "{ invariant: drift, resource: a.x, path: /d }, { invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /a }",
    );
    let unchecked = unchecked.map(|it| Unchecked::new(Invariant::Drift, Some(it), "no").inherent());
    let run = |paths| ScenarioResult {
        checks: is_on.then_some(Invariant::Drift).into_iter().collect(),
        unchecked: Vec::from_iter(unchecked.clone()),
        ..result("web", "helm@3.1.2", paths)
    };
    assert_eq!(
        saved.judged(run(&["/a"])).outcome(),
        if is_fixed { Outcome::UnexpectedPass } else { Outcome::KnownFailure }
    );
    saved.bless(&[run(&[])]);
    assert_eq!(saved.judged(run(&[])).outcome(), Outcome::Pass);
    assert_eq!(saved.load().listed(&run(&[])).len(), usize::from(!is_fixed));
}

#[rstest]
#[case(include_str!("../../../tests/first-release/shipped-known-failures.yaml"), 26)]
#[case(include_str!("../../../tests/first-release/known-failures.yaml"), 3)]
#[case(include_str!("../../../tests/first-release/sweep-known-failures.yaml"), 2)]
#[case(include_str!("../../../tests/format-2/sweep-known-failures.yaml"), 6)]
fn a_file_of_an_earlier_format_opens_whole_and_survives_a_blessing(#[case] text: &str, #[case] entries: usize) {
    let saved = Saved::new(text);
    let before = saved.load().contents;
    let all = || before.scenarios.values().flatten();
    assert!(all().count() == entries && before.scope.checks.is_some());
    assert_eq!(all().map(|entry| entry.facts.len()).sum::<usize>(), text.matches("- invariant:").count());

    let blessed = saved.bless(&[result("zone", "kubernetes@3.1.0", &["/z"])]);
    // A sentence in `error` becomes a `kind` and the provider's own words.
    let others = |text: &str| {
        let entries = text.split_once("scenarios:").unwrap().1.lines();
        let is_of_the_sentence = |line: &str| ["error:", "kind:"].iter().any(|key| line.trim().starts_with(key));
        entries.filter(|line| !is_of_the_sentence(line)).collect::<Vec<_>>().join("\n")
    };
    assert!(others(&blessed).contains(&others(text)), "{blessed}");
    let after = saved.load().contents;
    assert!(before.scenarios.iter().all(|(id, entries)| after.scenarios[id] == *entries), "{blessed}");
    assert_eq!(saved.load().scope(), &before.scope);
}

#[test]
fn a_finding_on_another_object_of_the_resource_is_new() {
    let mut result = result("volume", "kubernetes@2.18.1", &["/v"]);
    result.findings[0].object = Some("Pod/default/other".into());
    assert_eq!(Saved::new(FILE).judged(result).outcome(), Outcome::Fail);
}

#[rstest]
#[case::new_member(|it: &mut ScenarioResult| _ = it.members.insert("b.limits.kept".into()))]
#[case::no_longer_checked(|it: &mut ScenarioResult| it.unchecked.push(Unchecked::new(Invariant::Removal, Some("a.y"), "no")))]
#[case::refused(|it: &mut ScenarioResult| (it.findings, it.ending) = (Vec::new(), Ending::Refused(Refuser::Provider, "no".into())))]
fn what_gets_worse_without_a_new_finding_is_red_until_it_is_blessed(#[case] worsen: fn(&mut ScenarioResult)) {
    let mut run = ScenarioResult { members: ["a.limits.kept".into()].into(), ..result("web", "helm@3.1.2", &["/a"]) };
    let saved = Saved::new("");
    saved.bless(std::slice::from_ref(&run));
    assert_eq!(saved.judged(run.clone()).outcome(), Outcome::KnownFailure);
    worsen(&mut run);
    assert_eq!(saved.judged(run.clone()).outcome(), Outcome::Fail);
    saved.bless(std::slice::from_ref(&run));
    assert!(matches!(saved.judged(run).outcome(), Outcome::KnownFailure | Outcome::Skip));
}

#[rstest]
fn a_file_with_no_entries_does_not_narrow_a_run(#[values("", "# Mine.\n", "format: 2\nscenarios: {}\n")] text: &str) {
    assert_eq!(Saved::new(text).load().scope().checks, None);
}

fn under(engine: &str, paths: &[&str]) -> ScenarioResult {
    ScenarioResult { engine: engine.to_owned(), ..result("web", "helm@3.1.2", paths) }
}

const AT_A: &str = "{ invariant: removal, resource: kubernetes_pod_v1.web, object: Pod/default/web, path: /a }";

#[test]
fn a_finding_that_is_listed_for_other_versions_gets_a_hint() {
    let saved = Saved::new(FILE.replace("format: 1", "format: 4").as_str());
    let hints = |path| saved.load().hints(&[saved.judged(result("volume", "kubernetes@dev", &[path]))], None);
    assert!(hints("/v")[0].contains("of volume for kubernetes \"2.18.1\", but not for kubernetes@dev"));
    assert_eq!(hints("/other"), [""; 0]);
}

#[test]
fn a_check_that_a_cluster_cannot_make_turns_no_gate_red_and_stops_no_blessing() {
    let blank = ScenarioResult { checks: vec![Invariant::Wait].into(), ..result("web", "helm@3.1.2", &[]) };
    let on_local = ScenarioResult {
        findings: vec![Finding::of_error(Invariant::Wait, 1, "it does not wait")],
        unchecked: vec![Unchecked::new(Invariant::Wait, Some("a.y"), "no")],
        ..blank.clone()
    };
    let unchecked = vec![Unchecked::new(Invariant::Wait, None, "real nodes").by_cluster()];
    let on_kind = ScenarioResult { cluster: "kind@1.34.3".into(), unchecked, ..blank };

    let saved = Saved::new("format: 4\nscenarios:\n");
    assert_eq!(saved.judged(on_kind.clone()).outcome(), Outcome::Pass);
    let blessed = saved.bless(&[on_kind.clone(), on_local.clone()]);
    assert_eq!(
        [&on_local, &on_kind].map(|it| saved.judged(it.clone()).outcome()),
        [Outcome::KnownFailure, Outcome::Pass]
    );
    assert_eq!(saved.bless(&[on_kind]), blessed);
}

#[test]
fn the_link_of_a_scenario_goes_only_to_the_findings_that_it_is_about() {
    let finding = |check| Finding::of_error(check, 1, format!("{check} broke"));
    let run = |checks: &[Invariant]| ScenarioResult {
        findings: checks.iter().copied().map(finding).collect(),
        links: vec!["https://example.com/1".into()],
        checks: Checks::all(),
        own_checks: vec![Invariant::Drift].into(),
        ..result("web", "helm@3.1.2", &[])
    };
    let linked = |saved: &Saved| {
        let entries = saved.load().contents.scenarios.remove("web").unwrap();
        entries.into_iter().filter(|entry| entry.link.is_some()).map(|entry| entry.facts.len()).collect::<Vec<_>>()
    };
    let saved = Saved::new("");
    saved.bless(&[run(&[Invariant::Neighbours])]);
    assert_eq!(linked(&saved), [0; 0]);
    saved.bless(&[run(&[Invariant::Neighbours, Invariant::Removal, Invariant::Drift, Invariant::Import])]);
    assert_eq!(linked(&saved), [1]);
    saved.bless(&[run(&[Invariant::Removal, Invariant::Drift, Invariant::Destroy])]);
    assert_eq!(linked(&saved), [1]);
}

#[test]
fn an_entry_of_a_check_that_its_scenario_does_not_make_is_pointed_out() {
    let saved = one_entry(4, "*", "{ invariant: drift, resource: a.x, path: /a }");
    let note = |checks: Checks| saved.load().unmade_checks(&[ScenarioResult { checks, ..under("tofu@1.11.5", &[]) }]);
    assert!(note(Checks::default()).is_some() && note(Checks::all()).is_none());

    let saved = one_entry(4, "*", "{ invariant: upgrade, resource: a.x, path: a }");
    let without_an_earlier_provider = ScenarioResult { checks: Checks::default(), ..under("tofu@1.11.5", &[]) };
    assert_eq!(saved.load().unmade_checks(&[without_an_earlier_provider]), None);
}
