//! What fails a run or leaves it without a verdict, with each cause once however many results show it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::outcome::Gate;
use tfconform_core::verdict::{Defect, Finding, Outcome, Results, ScenarioResult};

use super::legend::Legend;
use super::text;

/// So many of the other places with one cause are named.
const MOST_PLACES: usize = 8;

/// The most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Findings that are not known.
    Finding,
    /// Less could be checked than the gate expects, or a known cause shows in a new place.
    Worse,
    /// A known failure no longer shows.
    Fixed,
    Error,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Finding | Self::Worse => "NEW",
            Self::Fixed => "FIXED",
            Self::Error => "ERROR",
        }
    }
}

pub(super) struct Cause<'a> {
    pub kind: Kind,
    /// The first result that shows it.
    pub result: &'a ScenarioResult,
    /// Findings of that result which differ only in their paths and values. Empty for the other kinds.
    pub findings: Vec<&'a Finding>,
    /// From any of its places, since the catalogue may not cover the provider version of the first.
    pub defect: Option<&'a Defect>,
    /// For the other kinds, all that is known about it.
    reason: String,
    others: Vec<Sighting<'a>>,
}

/// One more place that shows a cause.
struct Sighting<'a> {
    result: &'a ScenarioResult,
    /// The object or resource, if it is not that of the first place.
    subject: Option<&'a str>,
}

impl<'a> Cause<'a> {
    /// By kind, and then in the order of the results.
    pub fn all(results: &'a Results) -> Vec<Self> {
        let mut causes = Self::of_findings(&results.results);
        let mut positions = BTreeMap::<_, usize>::new();
        for result in &results.results {
            let Some((kind, reason)) = trouble(result) else { continue };
            match positions.entry((kind, reason.clone())) {
                Entry::Occupied(known) => causes[*known.get()].others.push(Sighting { result, subject: None }),
                Entry::Vacant(new) => {
                    new.insert(causes.len());
                    causes.push(Self { kind, result, findings: Vec::new(), defect: None, reason, others: Vec::new() });
                }
            }
        }
        causes.sort_by_key(|cause| cause.kind);
        causes
    }

    fn of_findings(results: &'a [ScenarioResult]) -> Vec<Self> {
        let mut causes = Vec::<Self>::new();
        let mut positions = BTreeMap::<_, usize>::new();
        for result in results {
            for group in text::groups(result) {
                let mut findings = Vec::new();
                for finding in group.iter().filter(|finding| finding.known.is_none()) {
                    let position = *positions.entry(Identity::of(finding)).or_insert(causes.len());
                    match causes.get_mut(position) {
                        Some(cause) => cause.add_sighting(result, finding),
                        None => findings.push(finding),
                    }
                }
                if let Some(first) = findings.first() {
                    let defect = first.defect.as_ref();
                    let reason = String::new();
                    causes.push(Self { kind: Kind::Finding, result, findings, defect, reason, others: Vec::new() });
                }
            }
        }
        causes
    }

    fn add_sighting(&mut self, result: &'a ScenarioResult, finding: &'a Finding) {
        self.defect = self.defect.or(finding.defect.as_ref());
        let is_same_subject = self.findings.iter().all(|first| subject(first) == subject(finding));
        let subject = if is_same_subject { None } else { subject(finding) };
        let repeats = |other: &Sighting<'_>| std::ptr::eq(other.result, result) && other.subject == subject;
        let first = Sighting { result: self.result, subject: None };
        if !repeats(&first) && !self.others.last().is_some_and(repeats) {
            self.others.push(Sighting { result, subject });
        }
    }

    /// On one line.
    pub fn title(&self) -> String {
        match self.kind {
            Kind::Finding => text::heading(&self.findings),
            _ => text::one_line(self.reason.lines().next().unwrap_or_default()),
        }
    }

    /// The lines that back the title up.
    pub fn evidence(&self) -> String {
        match self.kind {
            Kind::Finding => text::evidence(&self.findings),
            _ => self.reason.lines().skip(1).map(|line| text::escape_controls(line) + "\n").collect(),
        }
    }

    /// The results that show it, such as `a, b (Secret/default/x) and 3 more`.
    pub fn places(&self, legend: &Legend) -> String {
        let mut names = vec![legend.name(self.result)];
        for Sighting { result, subject } in self.others.iter().take(MOST_PLACES) {
            let subject = subject.map(|name| format!(" ({})", text::one_line(name))).unwrap_or_default();
            names.push(legend.name(result) + &subject);
        }
        match self.others.len().saturating_sub(MOST_PLACES) {
            0 => names.join(", "),
            more => format!("{} and {more} more", names.join(", ")),
        }
    }
}

/// What a result's findings do not say of why it is red.
fn trouble(result: &ScenarioResult) -> Option<(Kind, String)> {
    let reason = result.reason().unwrap_or_default().trim().to_owned();
    match (result.outcome(), &result.gate) {
        (Outcome::Error, _) => Some((Kind::Error, reason)),
        (Outcome::Fail, Some(Gate::Worse(_))) => Some((Kind::Worse, reason)),
        (Outcome::Fail | Outcome::UnexpectedPass, Some(Gate::Better(_))) => Some((Kind::Fixed, reason)),
        (Outcome::Fail, None) if !reason.is_empty() => Some((Kind::Error, format!("cut short: {reason}"))),
        _ => None,
    }
}

fn subject(finding: &Finding) -> Option<&str> {
    finding.object.as_deref().or(finding.resource.as_deref())
}

/// What two findings of one cause share. It is wider than a signature, which also names the resource and the object.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    invariant: Invariant,
    resource_type: Option<String>,
    path: Option<&'a str>,
    /// Without the names of the resource and the object.
    kind: &'a str,
    words: String,
    /// In a module, each line and input needs a fix of its own. So does each `expect` of a scenario.
    line: Option<String>,
    inputs: &'a [String],
    /// A sweep has told its causes apart already.
    field: Option<&'a str>,
}

impl<'a> Identity<'a> {
    fn of(finding: &'a Finding) -> Self {
        let mut words = match finding.path {
            Some(_) => finding.message.clone(),
            None => finding.signature().error.unwrap_or_default(),
        };
        // These messages say only that an experiment failed. The detail starts with how.
        if finding.invariant.is_optional() && finding.path.is_none() {
            words.extend(finding.detail.iter().filter_map(|detail| detail.lines().next()));
        }
        for name in [&finding.resource, &finding.object].into_iter().flatten() {
            words = words.replace(name, "");
        }
        let is_about_its_line = finding.whose.is_some() || finding.invariant == Invariant::Expect;
        Self {
            invariant: finding.invariant,
            kind: finding.kind.as_str(),
            resource_type: finding.resource.as_deref().and_then(Address::parse).map(|address| address.resource_type),
            path: finding.path.as_deref(),
            words,
            line: if is_about_its_line { finding.place.as_ref().map(ToString::to_string) } else { None },
            inputs: &finding.inputs,
            field: finding.field.as_deref(),
        }
    }
}
