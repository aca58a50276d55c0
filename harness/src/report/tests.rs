use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use rstest::rstest;
use serde_json::json;
use tfconform_core::error::{InputError, Place};
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::excuse::{Excuse, Rule, Unchecked};
use tfconform_core::verdict::outcome::{Compared, Count, Ending, Gate};
use tfconform_core::verdict::{Coverage, Defect, Finding, Results, ScenarioResult, SkippedField, Warning, Whose};

use super::annotation::{Annotator, escape_commands};
use super::samples::{ended, result, run};
use super::transcript::Transcript;
use super::*;
use crate::gate::compare::ProviderPair;

const HOSTILE: &str = "<img src=x>\"'&]]>|`` ``` [a](b)\u{1b}[31m\0\r\u{ffff}\n::error::x ##[error]y";

fn every_outcome() -> Results {
    let mut known = result("volume-last", "kubernetes@2.9.0", &["/spec/volumes"]);
    known.findings[0].known = Some("fixed in 2.19.0".into());
    let mut failed = result("volume-last", "kubernetes@2.18.1", &["/spec/volumes"]);
    failed.folder = Some("volume-last".into());
    run([
        failed,
        known,
        result("volume-last", "kubernetes@dev", &[]),
        ScenarioResult {
            gate: Some(Gate::Better("it no longer shows".into())),
            ..result("limits", "kubernetes@dev", &[])
        },
        ended(result("chart", "helm@3.1.2+kubernetes@dev", &[]), Ending::CutShort, "the cluster failed"),
        ended(result("hooks", "helm@3.1.2", &[]), Ending::NotApplicable, "it needs real nodes"),
    ])
}

fn hostile() -> Results {
    let mut result = ended(result(HOSTILE, HOSTILE, &[HOSTILE]), Ending::CutShort, HOSTILE);
    let text = || Some(HOSTILE.to_owned());
    (result.description, result.folder, result.tags) = (text(), text(), vec![HOSTILE.into()]);
    result.again = text();
    result.links = vec!["javascript:alert(1)".into(), format!("https://example.com/{HOSTILE}")];
    result.unchecked = vec![
        Unchecked::new(Invariant::Import, Some(HOSTILE), HOSTILE),
        Unchecked::at(Invariant::Drift, HOSTILE, HOSTILE, HOSTILE),
    ];
    result.excused = vec![Excuse {
        step: 1,
        object: text(),
        path: Some(HOSTILE.into()),
        rule: Rule::Waiver,
        reason: HOSTILE.into(),
    }];
    let finding = &mut result.findings[0];
    (finding.message, finding.detail, finding.field, finding.expected) =
        (HOSTILE.into(), text(), text(), json!(HOSTILE));
    finding.defect = Some(Defect { id: "a".into(), cause: HOSTILE.into(), link: text(), remedy: text() });
    (finding.requests[0].refusal, finding.same_cause) = (text(), Some(vec![HOSTILE.into()]));
    let skipped = vec![SkippedField { field: HOSTILE.into(), reason: HOSTILE.into() }];
    Results {
        coverage: Some(Coverage { fields: 3, exercised: 2, skipped }),
        incomplete: vec![HOSTILE.into()],
        ..run([result])
    }
}

fn has_controls(text: &str) -> bool {
    text.contains(|c: char| c.is_control() && c != '\n')
}

fn junit_text(results: &Results) -> String {
    String::from_utf8(junit::render(results).unwrap()).unwrap()
}

/// All that the console prints of a run.
fn log(results: &Results, is_verbose: bool) -> String {
    transcribe(results, is_verbose, None)
}

fn transcribe(results: &Results, is_verbose: bool, blessing: Option<&Blessing>) -> String {
    let legend = Legend::of(results);
    let transcript = Transcript { results, legend: &legend, out: Path::new("out"), is_verbose };
    let lines: String = results.results.iter().map(|result| transcript.result(result, blessing.is_some())).collect();
    let text = format!("{}\n{lines}{}", legend.parts().join("  "), transcript.end(blessing));
    ::console::strip_ansi_codes(&text).into_owned()
}

fn known(mut result: ScenarioResult) -> ScenarioResult {
    for finding in &mut result.findings {
        finding.known = Some("it is reported".into());
    }
    result
}

/// A gate with passes, known failures, gaps that it lists, and as many reasons to skip as skips.
fn green_gate() -> Results {
    let mut results = Vec::new();
    for number in 1..=4 {
        results.push(result(&format!("passes-{number}"), "kubernetes@dev", &[]));
        let mut failed = known(result(&format!("fails-{number}"), "kubernetes@dev", &["/a", "/b"]));
        failed.unchecked = vec![Unchecked::new(Invariant::Import, None, format!("reason {number}"))];
        results.push(failed);
        let skipped = result(&format!("skipped-{number}"), "helm@3.1.2", &[]);
        results.push(ended(skipped, Ending::NotApplicable, &format!("it needs {}\nGive it.", number.min(3))));
    }
    Results { known_failures: Some("known.yaml".into()), left_out: vec![Invariant::Drift], ..run(results) }
}

/// The same with one new cause, which shows in two scenarios and in the first beside a known finding.
fn red_gate() -> Results {
    let mut first = result("volume-last", "kubernetes@dev", &["/known", "/spec/volumes"]);
    first.findings[0].known = Some("it is reported".into());
    first.findings[1].defect = Some(Defect {
        id: "volumes".into(),
        cause: "volume is optional and computed.".into(),
        link: Some("https://example.com/1".into()),
        remedy: Some("Keep one volume.".into()),
    });
    first.folder = Some("volume-last".into());
    first.again = Some("tfconform run scenarios/volume-last.yaml --provider ./build".into());
    let mut second = result("volume-other", "kubernetes@dev", &["/spec/volumes"]);
    second.findings[0].object = Some("Pod/default/api".into());
    second.findings[0].message = "volume is still on Pod/default/api".into();
    let mut results = green_gate();
    results.results.splice(1..1, [first, second]);
    results
}

#[test]
fn the_console_explains_each_outcome() {
    insta::assert_snapshot!(log(&every_outcome(), false));
}

#[test]
fn a_green_gate_prints_a_line_for_each_scenario_and_little_else() {
    let results = green_gate();
    let log = log(&results, false);
    // The cluster and the progress have a few more on stderr.
    assert_eq!(log.lines().count(), results.results.len() + 4);
    insta::assert_snapshot!(log);
}

#[test]
fn the_gate_of_a_module_only_names_a_long_list() {
    let mut results = green_gate();
    results.results[0].tags = vec![tfconform_module::TAG.into()];
    let warning = |summary: &str| Warning { resource: None, summary: summary.into(), detail: "use another".into() };
    results.results[0].warnings = ["one", "two", "three"].map(warning).into();
    let brief = log(&results, false);
    assert!(
        brief.contains("-v also list \"Warnings on kubernetes@dev\"\n") && !brief.contains("use another"),
        "{brief}"
    );
    assert!(log(&results, true).contains("use another"));
}

#[test]
fn a_red_gate_ends_with_only_what_is_new() {
    insta::assert_snapshot!(log(&red_gate(), false));
}

#[test]
fn the_summary_of_a_red_gate_says_what_broke_and_what_to_do() {
    insta::assert_snapshot!(markdown::render(&red_gate()));
}

#[test]
fn the_page_starts_with_what_is_new_and_its_table_with_those_results() {
    let page = html::render(&red_gate(), &[]).unwrap();
    let order = ["NEW</span> removal", "Remedy:</b> Keep", "All results", ">volume-last<", ">passes-1<", ">fails-1<"];
    assert!(order.map(|words| page.find(words).unwrap()).is_sorted());
}

#[test]
fn the_page_links_the_files_that_a_sweep_wrote() {
    let mut found = result("a.b#c", "kubernetes@dev", &["/a"]);
    found.findings[0].field = Some("a.b".into());
    let files = ["findings-2/a.b#c/report.md", "findings/other/reproduce.sh"].map(PathBuf::from);
    let page = html::render(&run([found]), &files).unwrap().replace("&#x2f;", "/");
    assert!(page.contains(r#"href="./findings-2/a.b%23c/report.md""#) && !page.contains("reproduce.sh"), "{page}");
}

#[test]
fn a_remedy_is_given_even_if_the_first_result_with_its_cause_has_none() {
    let mut results = red_gate();
    results.results.swap(1, 2);
    assert!(log(&results, false).contains("Remedy: Keep") && markdown::render(&results).contains("Keep one volume"));
    assert!(html::render(&results, &[]).unwrap().split("All results").next().unwrap().contains("Keep one volume"));
}

#[test]
fn without_a_gate_a_known_defect_is_listed_once() {
    let with_defect = known(red_gate().results.remove(1));
    let mut results = run([with_defect.clone(), with_defect]);
    assert_eq!(log(&results, false).matches("removal  volume is optional and computed.").count(), 1);
    results.known_failures = Some("known.yaml".into());
    assert!(!log(&results, false).contains("optional and computed"));
}

#[test]
fn a_defect_without_a_remedy_has_no_line_for_one() {
    let mut results = red_gate();
    results.results[1].findings[1].defect.as_mut().unwrap().remedy = None;
    for report in [log(&results, true), markdown::render(&results), html::render(&results, &[]).unwrap()] {
        assert!(report.contains("Likely cause: volume is") && !report.contains("Remedy:"), "{report}");
    }
}

#[rstest]
#[case::another_path(|it: &mut Finding| it.path = Some("/other".into()))]
#[case::another_check(|it: &mut Finding| it.invariant = Invariant::Update)]
#[case::another_type(|it: &mut Finding| it.resource = Some("kubernetes_job_v1.web".into()))]
#[case::another_symptom(|it: &mut Finding| it.message = "volume is missing from Pod/default/web".into())]
#[case::another_input(|it: &mut Finding| it.inputs = vec!["size".into()])]
#[case::another_line_of_a_module(|it: &mut Finding| it.whose = Some(Whose::Module))]
#[case::another_cause_of_a_sweep(|it: &mut Finding| it.field = Some("a.b".into()))]
fn a_different_finding_is_never_folded_into_another(#[case] change: fn(&mut Finding)) {
    let mut results = run(["a", "b"].map(|name| result(name, "kubernetes@dev", &["/a"])));
    assert_eq!(log(&results, false).matches("NEW").count(), 1);
    change(&mut results.results[1].findings[0]);
    assert_eq!(log(&results, false).matches("NEW").count(), 2);
}

#[rstest]
#[case::expectations_of_two_scenarios(Invariant::Expect, "It would update a.x.")]
#[case::experiments_that_fail_differently(Invariant::Drift, "not found")]
fn findings_with_one_general_message_stay_apart(#[case] check: Invariant, #[case] other_detail: &str) {
    let mut results = run(["a", "b"].map(|name| result(name, "kubernetes@dev", &["/a"])));
    for (result, detail) in results.results.iter_mut().zip(["It would update a.x.", other_detail]) {
        let finding = Finding { detail: Some(detail.into()), ..Finding::of_error(check, 1, "it fails") };
        result.findings[0] = Finding { place: result.findings[0].place.clone(), ..finding };
    }
    assert_eq!(log(&results, false).matches("NEW").count(), 2);
}

#[test]
fn an_error_that_many_results_share_is_given_once_and_in_full() {
    let broken = |name| ended(result(name, "kubernetes@dev", &[]), Ending::CutShort, "etcd died\nits last words");
    let cut_short = ended(result("c", "kubernetes@dev", &["/a"]), Ending::CutShort, "time ran out");
    let log = log(&run([broken("a"), broken("b"), cut_short]), false);
    assert_eq!(log.matches("etcd died").count(), 1);
    assert!(log.contains("ERROR etcd died\n  its last words\n  In: a, b\n") && log.contains("time ran out"), "{log}");
}

#[test]
fn a_blessing_says_what_it_recorded_and_not_that_it_failed() {
    let mut results = run([result("a", "kubernetes@dev", &["/a"])]);
    let legend = Legend::of(&results);
    let transcript = Transcript { results: &results, legend: &legend, out: Path::new("out"), is_verbose: false };
    assert!(transcript.result(&results.results[0], true).contains("FOUND"));
    let unfinished = ended(results.results[0].clone(), Ending::CutShort, "etcd died");
    assert!(transcript.result(&unfinished, true).contains("FAIL"));

    results = Results { known_failures: Some("known.yaml".into()), ..run(results.results.into_iter().map(known)) };
    let blessing = Blessing { recorded: ["a: it stays".into()].into(), removed: ["b: it crashes".into()].into() };
    let log = transcribe(&results, false, Some(&blessing));
    assert!(log.contains("Recorded in known.yaml: 1\n  a: it stays\nRemoved from known.yaml: 1\n  b: it"), "{log}");
}

#[test]
fn a_run_that_was_mostly_skipped_says_so_with_the_reasons() {
    let mut results = green_gate();
    results.results.retain(|result| result.scenario.starts_with("skipped") || result.scenario == "passes-1");
    let verdict = "Passed, but mostly skipped: 1 as expected, 4 skipped. 4 of 5 were skipped: it needs 3 (2); it needs 1 (1); it needs 2 (1).";
    assert!(log(&results, false).contains(verdict), "{}", log(&results, false));

    let skipped = ["no time", "no time", "no value"].map(|why| SkippedField { field: "a".into(), reason: why.into() });
    results.coverage = Some(Coverage { fields: 5, exercised: 2, skipped: skipped.into() });
    for report in [log(&results, false), markdown::render(&results), html::render(&results, &[]).unwrap()] {
        assert!(report.contains("mostly skipped") && report.contains("no time (2); no value (1)"), "{report}");
    }
}

#[test]
fn a_comparison_has_a_line_for_each_scenario_and_calls_its_builds_old_and_new() {
    let pair = ProviderPair::new(&"helm=./a".parse().unwrap(), &"helm=./b".parse().unwrap());
    let mut results = Results { builds: Some(pair.builds()), ..Results::default() };
    let scenarios: [(_, &[_], &[_]); 4] =
        [("both-fail", &["/a"], &["/a"]), ("both-pass", &[], &[]), ("broken", &[], &["/b"]), ("fixed", &["/c"], &[])];
    for (name, before, after) in scenarios {
        let mut both = [result(name, "helm@dev", before), result(name, "helm@dev#2", after)];
        results.changes.extend(pair.compare(both.each_mut().map(Some)));
        results.results.extend(both);
    }
    results.results.push(ended(result("other", "kubectl@2.1.3", &[]), Ending::NotApplicable, "it does not use helm"));
    insta::assert_snapshot!(log(&results, false));
    for report in [log(&results, true), markdown::render(&results), html::render(&results, &[]).unwrap()] {
        assert!(report.contains("new helm@dev") && !report.replace('\\', "").contains("dev#2"), "{report}");
    }
}

#[test]
fn the_job_summary_has_failures_and_then_versions_in_order() {
    insta::assert_snapshot!(markdown::render(&every_outcome()));
}

#[test]
fn a_pass_shows_what_was_not_checked_and_what_was_set_aside() {
    let unchecked = |resource: &str| Unchecked::new(Invariant::Import, Some(resource), "no id ]]>");
    let (object, path) = (Some("Service/default/web".into()), Some("clusterIP".into()));
    let mut passed = result("web", "kubernetes@dev", &[]);
    passed.unchecked = vec![
        unchecked("a.x"),
        unchecked("a.y"),
        Unchecked::at(Invariant::Drift, "a.x", "/spec/ip", "it is fixed").inherent(),
    ];
    let compared = passed.compared.insert(Compared::default());
    compared.add(Invariant::Removal, Count { objects: 2, values: 31 });
    compared.add(Invariant::Destroy, Count { objects: 1, values: 0 });
    passed.excused = vec![
        Excuse { step: 2, object, path, rule: Rule::Volatile, reason: "The server picks it.".into() },
        Excuse { step: 3, object: None, path: None, rule: Rule::Waiver, reason: "It is\nreported.".into() },
    ];
    let results = Results { left_out: vec![Invariant::Drift], ..run([passed]) };

    let (page, xml) = (html::render(&results, &[]).unwrap(), junit_text(&results));
    let (brief, verbose, summary) = (log(&results, false), log(&results, true), markdown::render(&results));
    for report in [&brief, &verbose, &summary, &page] {
        assert!(report.contains("Checks left out") && report.to_lowercase().contains("not fully checked"), "{report}");
    }
    assert!(brief.contains("Not checked: import of a.x, a.y: no id"), "{brief}");
    for words in ["removal 31 values, destroy 1 object; a check skipped 1 configured value", "it is fixed", "picks it"]
    {
        assert!(verbose.contains(words) && page.contains(words), "{words}");
        assert!(!brief.contains(words) && !summary.contains(words), "{words}");
    }
    assert!(["clusterIP", "<td>volatile", "import of a.x, a.y"].iter().all(|words| page.contains(words)));
    let document = roxmltree::Document::parse(&xml).unwrap();
    let output = document.descendants().find(|node| node.has_tag_name("system-out")).and_then(|node| node.text());
    let expected = "Compared: removal 31 values, destroy 1 object; a check skipped 1 configured value\n\
        Not checked: drift of a.x at /spec/ip: it is fixed\n\
        Not checked: import of a.x, a.y: no id ]]>\n\
        Ignored as volatile in step 2 Service/default/web clusterIP: The server picks it.\n\
        Ignored as waiver in step 3: It is reported.\n";
    assert_eq!(output, Some(expected));
}

#[test]
fn findings_share_a_heading_but_a_new_one_never_hides_under_a_known_one() {
    let mut result = result("s", "kubernetes@dev", &["/known", "/a", "/b"]);
    result.findings[0].known = Some("old".into());
    let body = text::body(&result);
    assert_eq!(
        ["╭", "(and 1 more)", "Known: old", "fresh create"].map(|words| body.matches(words).count()),
        [2, 1, 1, 3]
    );
    let commands = Annotator { workspace: PathBuf::new() }.result(&result, &Legend::default());
    assert!(commands.lines().count() == 1 && commands.contains("%0A/b") && !commands.contains("/known"), "{commands}");
}

#[test]
fn an_input_error_shows_its_line_and_hint() {
    let place = Place::within("a.yaml", "steps:\n  - aply: x\n", 2, 5);
    let error = InputError::new("unknown key `aply`").hint("did you mean `apply`?").at(&place);
    let expected =
        "unknown key `aply`\n     ╭─[a.yaml:2:5]\n   2 │   - aply: x\n     ╰────\n  hint: did you mean `apply`?\n";
    assert_eq!(text::input_error(&error), expected);
}

#[test]
fn only_red_results_are_annotated_and_from_the_checkout() {
    let workspace = tempfile::tempdir().unwrap();
    let file = workspace.path().join("a,b.yaml");
    fs::write(&file, "").unwrap();
    let mut results = every_outcome().results;
    results[0].findings[0].place.as_mut().unwrap().file = file.display().to_string();
    let annotator = Annotator { workspace: workspace.path().into() };
    let commands: Vec<_> = results.iter().map(|result| annotator.result(result, &Legend::default())).collect();
    assert!(commands[0].starts_with("::error file=a%2Cb.yaml,line=9,col=5,title=FAIL volume-last"), "{}", commands[0]);
    assert_eq!(commands.iter().map(|command| command.lines().count()).collect::<Vec<_>>(), [1, 0, 0, 1, 1, 0]);
}

/// The rules are those of `junit-10.xsd`, the schema of Jenkins' xUnit plugin.
#[rstest]
#[case(every_outcome(), [6, 2, 1, 2])]
#[case(hostile(), [2, 1, 1, 0])]
#[case(Results::default(), [0, 0, 0, 0])]
fn junit_keeps_to_the_schema(#[case] results: Results, #[case] counts: [usize; 4]) {
    let xml = junit_text(&results);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let time = Regex::new(r"^\d+(\.\d{1,3})?$").unwrap();
    for node in document.descendants().filter(roxmltree::Node::is_element) {
        let (parent, required, optional): (_, &[_], &[_]) = match node.tag_name().name() {
            "testsuites" => ("", &[], &[]),
            "testsuite" => (
                "testsuites",
                &["name", "tests", "failures", "errors"],
                &["id", "package", "hostname", "timestamp", "time"],
            ),
            "testcase" => ("testsuite", &["name"], &["classname", "time"]),
            "failure" | "error" | "skipped" => ("testcase", &[], &["type", "message"]),
            "system-out" => ("testcase", &[], &[]),
            other => panic!("the schema has no {other}"),
        };
        assert_eq!(node.parent().unwrap().tag_name().name(), parent);
        assert!(required.iter().all(|name| node.has_attribute(*name)), "{node:?}");
        assert!(node.attributes().all(|a| required.contains(&a.name()) || optional.contains(&a.name())), "{node:?}");
        assert!(node.attribute("time").is_none_or(|seconds| time.is_match(seconds)), "{node:?}");
    }
    let named = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    assert_eq!(["testcase", "failure", "error", "skipped"].map(|tag| named(tag).count()), counts);
    assert_eq!(named("testcase").map(|case| case.attribute("name")).collect::<BTreeSet<_>>().len(), counts[0]);
}

#[test]
fn hostile_text_survives_in_junit() {
    let xml = junit_text(&hostile());
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains(&text::escape_controls(HOSTILE)));
    let output = document.descendants().find(|node| node.has_tag_name("system-out")).unwrap();
    assert!(output.text().unwrap().contains("Ignored as waiver in step 1 <img src=x>"));
    assert!(failure.attribute("message").unwrap().contains(r"&]]>|`` ``` [a](b)\u{1b}[31m\u{0}"));
}

#[test]
fn hostile_text_is_escaped_in_html() {
    let page = html::render(&hostile(), &[]).unwrap();
    assert!(page.contains("&lt;img src=x&gt;&quot;") && page.contains("2 of 3 fields exercised (66%)"));
    assert!(!page.contains("<img") && !page.contains("javascript:") && !has_controls(&page));
}

#[test]
fn hostile_text_is_escaped_in_markdown() {
    let page = markdown::render(&hostile());
    let fenced = Regex::new(r"(?s)\n````.*?\n````").unwrap();
    assert!(fenced.find(&page).unwrap().as_str().contains("<img") && !has_controls(&page));
    let outside = fenced.replace_all(&page, "");
    let outside = Regex::new(r"(?s)\n```text.*?\n```").unwrap().replace_all(&outside, "").into_owned();
    let unescaped = Regex::new(r"\\.").unwrap().replace_all(&outside, "").into_owned();
    assert!(!unescaped.contains("<img") && !unescaped.contains(['`', '[']), "{unescaped}");
    assert!(unescaped.lines().filter(|line| line.starts_with('|')).all(|row| row.matches('|').count() == 3));
}

#[test]
fn hostile_text_is_escaped_in_a_log() {
    let result = &hostile().results[0];
    let log = escape_commands(&(explain(result, Path::new("out")) + &log(&hostile(), false) + &log(&hostile(), true)));
    assert!(log.contains(r"\u{1b}[31m") && !log.contains(['\0', '\r']) && !log.contains("##["));
    assert!(log.lines().all(|line| !line.trim_start().starts_with("::")));
    assert_eq!(Annotator { workspace: PathBuf::new() }.result(result, &Legend::default()).lines().count(), 1);
}

#[test]
fn a_huge_run_still_fits_a_job_summary() {
    let failed = |n| result(&format!("s{n}"), "kubernetes@dev", &[&format!("/{n}")]);
    let page = markdown::render(&run((0..20_000).map(failed)));
    assert!(page.len() < 1 << 20 && page.contains("20000 new findings") && page.contains("The rest is in"));
}

#[test]
fn results_json_has_each_finding_s_signature() {
    let written = serde_json::to_value(run([result("a", "kubernetes@dev", &["/a"])])).unwrap();
    let signature =
        json!({"invariant": "removal", "resource": "kubernetes_pod_v1.web", "object": "Pod/default/web", "path": "/a"});
    assert_eq!(written["results"][0]["findings"][0]["signature"], signature);
}
