//! Entries that name their engines.

use super::*;

fn for_engines(engines: &str) -> Saved {
    one_entry(4, "*", &format!("{AT_A}]\n      engines: {engines}\n      members: ["))
}

#[rstest]
#[case("terraform@1.15.5", &["/a"], Outcome::KnownFailure)]
#[case("terraform@1.15.5#2", &[], Outcome::UnexpectedPass)]
#[case("terraform@1.11.2", &["/a"], Outcome::Fail)]
#[case("tofu@1.15.5", &["/a"], Outcome::Fail)]
#[case("tofu@1.11.5", &[], Outcome::Pass)]
fn an_entry_that_names_engines_is_for_those_alone(#[case] engine: &str, #[case] paths: &[&str], #[case] is: Outcome) {
    let saved = for_engines("{ terraform: '>=1.12' }");
    let judged = saved.judged(under(engine, paths));
    assert_eq!(judged.outcome(), is);
    assert_eq!(saved.load().hints(&[judged], None).concat().contains("widen `engines`"), is == Outcome::Fail);
}

#[test]
fn an_unknown_engine_is_refused_and_a_blessing_under_another_keeps_the_entry() {
    let error = KnownFailures::load(&for_engines("{ opentofu: '*' }").path(), false).unwrap_err();
    assert!(error.to_string().contains("opentofu") && error.place.unwrap().line > 0);
    let saved = for_engines("{ terraform: '>=1.12' }");
    assert_eq!(fs::read_to_string(saved.path()).unwrap(), saved.bless(&[under("tofu@1.11.5", &[])]));
}

#[test]
fn a_finding_that_one_engine_no_longer_shows_keeps_its_reason_for_the_other() {
    let saved = one_entry(4, "3.1.2", AT_A);
    let blessed = saved.bless(&[under("tofu@1.11.5", &[]), under("terraform@1.15.5", &["/a"])]);
    assert!(blessed.contains("engines: { terraform: \"1.15.5\" }\n      reason: Mine."), "{blessed}");
}

#[test]
fn every_engine_of_a_blessed_run_passes_and_a_second_blessing_changes_nothing() {
    const ENGINES: [&str; 3] = ["tofu@1.11.5", "terraform@1.11.2", "terraform@1.15.5"];
    let on_one = proptest::option::of(proptest::sample::subsequence(vec!["/a", "/b", "/c"], 0..4));
    let runs = proptest::collection::vec([on_one.clone(), on_one.clone(), on_one], 1..4);
    let config = ProptestConfig { cases: 48, ..crate::seeded() };
    let outcome = proptest::test_runner::TestRunner::new(config).run(&runs, |runs| {
        let saved = for_engines("{ terraform: '*' }");
        for run in runs {
            let results: Vec<_> =
                ENGINES.iter().zip(&run).filter_map(|(engine, paths)| Some(under(engine, paths.as_ref()?))).collect();
            let text = saved.bless(&results);
            for result in &results {
                let outcome = saved.judged(result.clone()).outcome();
                prop_assert!(matches!(outcome, Outcome::Pass | Outcome::KnownFailure), "{}: {text}", result.engine);
            }
            prop_assert_eq!(saved.bless(&results), text);
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_blessing_keeps_an_entry_for_the_engine_that_did_not_run() {
    let saved = for_engines("{ terraform: \">=1.12\", tofu: \"*\" }");
    saved.bless(&[under("tofu@1.11.5", &[])]);
    let outcomes = [under("terraform@1.15.5", &["/a"]), under("tofu@1.11.5", &[])].map(|it| saved.judged(it).outcome());
    assert_eq!(outcomes, [Outcome::KnownFailure, Outcome::Pass]);
}

#[test]
fn a_finding_of_one_engine_keeps_its_reason_on_a_later_version_and_stays_that_engine_s() {
    let saved = for_engines("{ tofu: \"1.11.4\" }");
    saved.bless(&[under("tofu@1.11.5", &["/a"])]);
    let known = |engine| saved.judged(under(engine, &["/a"])).findings[0].known.clone();
    assert_eq!((known("tofu@1.11.5"), known("terraform@1.15.5")), (known("tofu@1.11.4"), None));
}

#[test]
fn a_blessing_keeps_an_entry_for_the_versions_of_its_engine_that_did_not_run() {
    let saved = for_engines("{ terraform: \">=1.12\" }");
    saved.bless(&[under("terraform@1.16.0", &[])]);
    let outcomes = [under("terraform@1.15.5", &["/a"]), under("terraform@1.16.0", &[])];
    assert_eq!(outcomes.map(|it| saved.judged(it).outcome()), [Outcome::KnownFailure, Outcome::Pass]);
}

#[test]
fn a_part_of_one_engine_s_findings_stays_that_engine_s_on_a_later_version() {
    let saved = Saved::new("");
    saved.bless(&[under("tofu@1.11.5", &[]), under("terraform@1.15.5", &["/a", "/b"])]);
    saved.bless(&[under("terraform@1.16.0", &["/a"])]);
    let outcomes = [under("terraform@1.16.0", &["/a"]), under("tofu@1.11.5", &[])];
    assert_eq!(outcomes.map(|it| saved.judged(it).outcome()), [Outcome::KnownFailure, Outcome::Pass]);
}
