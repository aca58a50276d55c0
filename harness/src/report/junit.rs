//! `junit.xml`: a flat suite for each provider, engine and cluster.
//!
//! The library writes malformed XML for control characters and reports no error, so all text passes through `text`
//! first. Test names are unique because GitLab drops duplicates, and a failure is told in both its message and its
//! body because readers differ in which they show.

use std::collections::BTreeMap;

use junit_report::{Duration, Report, TestCase, TestResult, TestSuite};
use tfconform_core::error::Fault;
use tfconform_core::verdict::{Outcome, Results, ScenarioResult};

use super::text;

const PACKAGE: &str = "tfconform";

pub(super) fn render(results: &Results) -> Result<Vec<u8>, Fault> {
    let mut suites = BTreeMap::<String, Vec<TestCase>>::new();
    for result in &results.results {
        suites.entry(text::setting(result)).or_default().push(case(result));
    }
    // A reader of this file alone must not take a run that broke off for one that passed.
    if !results.incomplete.is_empty() {
        let why = text::one_line(&results.incomplete.join("; "));
        let mut case = TestCase::error("the run is complete", Duration::ZERO, "incomplete", &why);
        case.set_classname(PACKAGE);
        suites.entry(PACKAGE.to_owned()).or_default().push(case);
    }
    if suites.is_empty() {
        suites.insert(PACKAGE.to_owned(), Vec::new());
    }
    let mut report = Report::new();
    for (name, testcases) in suites {
        report.add_testsuite(TestSuite { package: PACKAGE.to_owned(), testcases, ..TestSuite::new(&name) });
    }
    let mut xml = Vec::new();
    report.write_xml(&mut xml).map_err(Fault::doing("write junit.xml"))?;
    Ok(xml)
}

fn case(result: &ScenarioResult) -> TestCase {
    let new = result.findings.iter().find(|finding| finding.known.is_none());
    let type_ = new.map_or_else(|| result.outcome().to_string(), |finding| finding.invariant.to_string());
    let message = text::short_message(result);
    let files = result.folder.as_ref().map(|folder| text::one_line(&format!("Files: {folder}/"))).unwrap_or_default();
    let cause = Some(for_cdata(&(text::body(result) + &files)));
    // A test that passed has no body, so what limits a verdict goes to the test's output.
    let output = text::extent(result);
    let system_out = (!output.is_empty()).then(|| for_cdata(&output));
    let name = format!("{} [{}]", text::one_line(&result.scenario), text::setting(result));
    TestCase {
        classname: Some(PACKAGE.to_owned()),
        system_out,
        result: match result.outcome() {
            Outcome::Pass => TestResult::Success,
            Outcome::Fail | Outcome::UnexpectedPass => TestResult::Failure { type_, message, cause },
            Outcome::Error => TestResult::Error { type_, message, cause },
            Outcome::KnownFailure | Outcome::Skip => TestResult::SkippedWithCause { type_, message, cause },
        },
        ..TestCase::success(&name, time(result.seconds))
    }
}

/// The library puts text into a CDATA section as it is, so text that would end the section has to begin another.
fn for_cdata(text: &str) -> String {
    text.replace("]]>", "]]]]><![CDATA[>")
}

/// Jenkins' schema allows three decimals. Times are printed as floats, and eighths are the finest that stay so short.
fn time(seconds: f64) -> Duration {
    Duration::milliseconds(i64::from((seconds * 8.0).round() as u32) * 125)
}
