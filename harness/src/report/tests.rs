use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use rstest::rstest;
use serde_json::json;
use tfconform_core::error::{InputError, Place};
use tfconform_core::excuse::{Excuse, Rule, Unchecked};
use tfconform_core::invariant::Invariant;
use tfconform_core::outcome::{Compared, Count, Ending, Gate};
use tfconform_core::verdict::{Coverage, Results, ScenarioResult, SkippedField};

use super::annotation::{Annotator, escape_commands};
use super::samples::{ended, result, run};
use super::*;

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
    result.links = vec!["javascript:alert(1)".into(), format!("https://example.com/{HOSTILE}")];
    result.unchecked = vec![
        Unchecked::new(Invariant::Import, Some(HOSTILE), HOSTILE),
        Unchecked::at(Invariant::Drift, HOSTILE, HOSTILE, HOSTILE),
    ];
    result.excused = vec![Excuse { step: 1, object: text(), path: text(), rule: Rule::Waiver, reason: HOSTILE.into() }];
    let finding = &mut result.findings[0];
    (finding.message, finding.detail, finding.field, finding.expected) =
        (HOSTILE.into(), text(), text(), json!(HOSTILE));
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

#[test]
fn the_console_explains_each_outcome() {
    let (results, out) = (every_outcome(), Path::new("out"));
    let lines: String = results.results.iter().map(|result| explain(result, out)).collect();
    insta::assert_snapshot!(::console::strip_ansi_codes(&(lines + &console::summary(&results, out))));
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

    let log = explain(&results.results[0], Path::new("out")) + &console::summary(&results, Path::new("out"));
    let (page, xml) = (html::render(&results).unwrap(), junit_text(&results));
    for report in [&log, &markdown::render(&results), &page] {
        for words in [
            "import of a.x, a.y",
            "removal 31 values, destroy 1 object; a check passed over 1 configured value",
            "Checks left out: drift",
            "could not be made in 1 of 1 results: import",
            "Differences excused: 1 volatile, 1 waiver",
        ] {
            assert!(report.contains(words), "{words}: {report}");
        }
    }
    assert!(log.contains("\n  Excused: 1 waiver\n"), "{log}");
    assert!(["clusterIP", "<td>volatile", "The server picks it."].iter().all(|words| page.contains(words)));
    let document = roxmltree::Document::parse(&xml).unwrap();
    let output = document.descendants().find(|node| node.has_tag_name("system-out")).and_then(|node| node.text());
    let expected = "Compared: removal 31 values, destroy 1 object; a check passed over 1 configured value\n\
        Not checked: drift of a.x at /spec/ip: it is fixed\n\
        Not checked: import of a.x, a.y: no id ]]>\n\
        Excused as volatile in step 2 Service/default/web clusterIP: The server picks it.\n\
        Excused as waiver in step 3: It is reported.\n";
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
    let commands = Annotator { workspace: PathBuf::new() }.result(&result);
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
    let commands: Vec<_> = results.iter().map(|result| annotator.result(result)).collect();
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
    assert!(output.text().unwrap().contains("Excused as waiver in step 1 <img src=x>"));
    assert!(failure.attribute("message").unwrap().contains(r"&]]>|`` ``` [a](b)\u{1b}[31m\u{0}"));
}

#[test]
fn hostile_text_is_escaped_in_html() {
    let page = html::render(&hostile()).unwrap();
    assert!(page.contains("&lt;img src=x&gt;&quot;") && page.contains("2 of 3 fields exercised (66%)"));
    assert!(!page.contains("<img") && !page.contains("javascript:") && !has_controls(&page));
}

#[test]
fn hostile_text_is_escaped_in_markdown() {
    let page = markdown::render(&hostile());
    let [before, fenced, after] = page.split("\n````").collect::<Vec<_>>()[..] else { panic!("{page}") };
    assert!(fenced.contains("<img") && !has_controls(&page));
    let unescaped = Regex::new(r"\\.").unwrap().replace_all(&format!("{before}{after}"), "").into_owned();
    assert!(!unescaped.contains("<img") && !unescaped.contains(['`', '[']), "{unescaped}");
    assert!(unescaped.lines().filter(|line| line.starts_with('|')).all(|row| row.matches('|').count() == 3));
}

#[test]
fn hostile_text_is_escaped_in_a_log() {
    let result = &hostile().results[0];
    let log = escape_commands(&explain(result, Path::new("out")));
    assert!(log.contains(r"\u{1b}[31m") && !log.contains(['\0', '\r']) && !log.contains("##["));
    assert!(log.lines().all(|line| !line.trim_start().starts_with("::")));
    assert_eq!(Annotator { workspace: PathBuf::new() }.result(result).lines().count(), 1);
}

#[test]
fn a_huge_run_still_fits_a_job_summary() {
    let page = markdown::render(&run((0..20_000).map(|n| result(&format!("s{n}"), "kubernetes@dev", &["/a"]))));
    assert!(page.len() < 1 << 20 && page.contains("20000 failed") && page.contains("The rest is in"));
}

#[test]
fn results_json_has_each_finding_s_signature() {
    let written = serde_json::to_value(run([result("a", "kubernetes@dev", &["/a"])])).unwrap();
    let signature =
        json!({"invariant": "removal", "resource": "kubernetes_pod_v1.web", "object": "Pod/default/web", "path": "/a"});
    assert_eq!(written["results"][0]["findings"][0]["signature"], signature);
}
