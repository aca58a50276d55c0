//! The files of `findings/ID/`, which show a finding to someone who does not have tfconform.

use std::fmt::Write;

use serde_json::{Value, json};
use tfconform_core::hcl::quote;
use tfconform_core::spec::version::Version;
use tfconform_core::spec::{Origin, ProviderSpec};
use tfconform_core::verdict::{Finding, ScenarioResult};
use tfconform_sweep::{Confirmation, FIXTURES};

use super::markdown::{code, plain, sides, wrong_side};
use super::script::{EARLIER_VERSIONS, script};
use crate::report::markdown::fenced;

const SCRIPT: &str = "reproduce.sh";

/// The files by their paths. `result` is the confirmation's, with all that is known by now.
pub(super) fn files(
    confirmation: &Confirmation,
    result: &ScenarioResult,
    provider: &ProviderSpec,
) -> Vec<(String, String)> {
    let Confirmation { file, symptom, circumstances, .. } = confirmation;
    let Some(finding) = result.findings.first() else { return Vec::new() };
    let mut files = vec![
        ("versions.tf".to_owned(), versions(provider)),
        ("report.md".to_owned(), report(confirmation, result, finding)),
    ];
    files.extend(script(*symptom, finding, file.modules.len(), circumstances).map(|text| (SCRIPT.to_owned(), text)));
    let earlier = circumstances.upgraded_from.as_ref().and_then(|label| label.parse().ok());
    files.extend(earlier.map(|spec| (EARLIER_VERSIONS.to_owned(), versions(&spec))));
    files.extend(file.modules.iter().zip(1..).map(|(module, step)| (format!("step-{step}/main.tf"), module.clone())));
    files.extend(fixtures(file));
    if !file.setup.is_empty() {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": file.setup});
        files.push(("setup.json".to_owned(), format!("{list:#}\n")));
    }
    files
}

pub(super) fn fixtures(file: &tfconform_sweep::ScenarioFile) -> impl Iterator<Item = (String, String)> {
    file.files.iter().map(|(path, text)| (format!("{FIXTURES}/{}", path.display()), text.clone()))
}

/// A build that is not published gets no version, so that its maker's `dev_overrides` can supply it.
fn versions(provider: &ProviderSpec) -> String {
    let source = provider.source().unwrap_or_else(|| provider.name.usual_source());
    let is_published = provider.version != Version::Dev && !matches!(provider.origin, Origin::Path(_));
    let version =
        if is_published { format!(", version = {}", quote(&provider.version.to_string())) } else { String::new() };
    format!(
        "terraform {{\n  required_providers {{\n    {} = {{ source = {}{version} }}\n  }}\n}}\n",
        provider.name,
        quote(&source)
    )
}

/// The plan, the requests and the live object of the finding's step.
fn evidence(finding: &Finding, seen: &tfconform_sweep::Circumstances) -> String {
    let line = |sign: char, path: &str, value: &Value| {
        if value.is_null() { String::new() } else { format!("{sign} {path} = {value}\n") }
    };
    let planned = seen.planned.iter().map(|(path, before, after)| line('-', path, before) + &line('+', path, after));
    let requests = if finding.requests.is_empty() { &seen.sent } else { &finding.requests };
    let sent = requests.iter().map(|it| format!("{} {} -> {}\n{:#}\n", it.method, it.url, it.status, it.body));
    let live = seen.object.clone().map(|mut object| {
        object["metadata"].as_object_mut().map(|it| it.remove("managedFields"));
        format!("{object:#}")
    });
    let sections = [
        ("The plan of that step", "diff", String::from_iter(planned), "It changes nothing."),
        ("What the provider sent", "", String::from_iter(sent), "It wrote nothing."),
        ("The live object", "json", live.unwrap_or_default(), "There is none."),
    ];
    let section = |(title, language, text, none): (&str, &str, String, &str)| {
        format!("## {title}\n\n{}\n", if text.is_empty() { format!("{none}\n") } else { fenced(language, &text) })
    };
    sections.map(section).concat()
}

fn report(confirmation: &Confirmation, result: &ScenarioResult, finding: &Finding) -> String {
    let Confirmation { file, symptom, .. } = confirmation;
    let mut page = format!("# {}: {}\n\n", code(finding.field.as_deref().unwrap_or(&file.id)), symptom.describe());
    let mut facts = vec![
        ("Provider", plain(&result.provider)),
        ("Engine", plain(&result.engine)),
        ("Cluster", plain(&result.cluster)),
    ];
    if let Some(triage) = &finding.triage {
        facts.extend(triage.since.as_deref().map(|version| ("First version with it", plain(version))));
        facts.extend([
            ("Schema", triage.schema.to_string()),
            ("Class", triage.class.to_string()),
            ("Impact", format!("{}. {}", triage.impact, plain(&triage.impact_reason))),
        ]);
    }
    facts.iter().for_each(|(name, value)| _ = writeln!(page, "- {name}: {value}"));

    page += "\n## Steps to reproduce\n\n";
    if !file.setup.is_empty() {
        let _ =
            writeln!(page, "Create these objects first:\n\n{}", fenced("json", &format!("{:#}", json!(file.setup))));
    }
    for (path, text) in &file.files {
        let _ = writeln!(page, "Save this as {}:\n\n{}", code(&path.to_string_lossy()), fenced("", text));
    }
    for (module, step) in file.modules.iter().zip(1..) {
        let change = finding.triage.as_ref().filter(|_| step > 1 && step == finding.step);
        let change = change.map(|triage| format!(" ({})", code(&triage.change))).unwrap_or_default();
        let _ = writeln!(
            page,
            "{} this configuration{change}:\n\n{}",
            if step == 1 { "Apply" } else { "Then apply" },
            fenced("hcl", module)
        );
    }

    let _ = writeln!(page, "## What happens\n\n{}\n", plain(&finding.message));
    if let Some([(actual_name, actual), (expected_name, expected)]) = sides(*symptom, finding) {
        let _ = writeln!(page, "At {}:\n", code(finding.path.as_deref().unwrap_or("/")));
        let _ = writeln!(page, "- {actual_name}: {actual}\n- {expected_name}: {expected}\n");
    }
    wrong_side(finding).into_iter().for_each(|text| _ = writeln!(page, "{text}\n"));
    let seen = &confirmation.circumstances;
    super::markdown::direction(*symptom, finding, seen.object.as_ref())
        .into_iter()
        .for_each(|text| _ = writeln!(page, "{text}\n"));
    finding.detail.iter().for_each(|detail| _ = writeln!(page, "{}", fenced("", detail)));
    page += &evidence(finding, seen);
    if let Some(others) = finding.same_cause.as_ref().filter(|others| !others.is_empty()) {
        let _ = writeln!(
            page,
            "## Other fields with this fault\n\nThese showed it in a batch, and were not tried alone.\n"
        );
        let _ = writeln!(page, "{}", fenced("", &others.join("\n")));
    }
    page + "Found by `tfconform sweep`.\n"
}
