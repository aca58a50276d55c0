//! The keys of a result in `results.json` that are worked out from its other fields.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::verdict::ScenarioResult;
use crate::verdict::outcome::{Ending, Gate, Outcome, Refuser};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum SkippedBecause {
    NotApplicable,
    Refused,
}

#[derive(Serialize, Deserialize)]
struct Conclusion {
    outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skipped_because: Option<SkippedBecause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refused_by: Option<Refuser>,
}

impl Serialize for ScenarioResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Written<'a> {
            #[serde(flatten)]
            conclusion: Conclusion,
            #[serde(flatten, serialize_with = "ScenarioResult::serialize")]
            result: &'a ScenarioResult,
        }
        let (skipped_because, refused_by) = match self.ending {
            Ending::NotApplicable(_) => (Some(SkippedBecause::NotApplicable), None),
            Ending::Refused(by, _) => (Some(SkippedBecause::Refused), Some(by)),
            Ending::Rejected(by, _) => (None, Some(by)),
            Ending::Finished | Ending::CutShort(_) => (None, None),
        };
        let conclusion = Conclusion { outcome: self.outcome(), reason: self.reason(), skipped_because, refused_by };
        Written { conclusion, result: self }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ScenarioResult {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Written {
            #[serde(flatten)]
            conclusion: Conclusion,
            #[serde(flatten, deserialize_with = "ScenarioResult::deserialize")]
            result: ScenarioResult,
        }
        let Written { conclusion, mut result } = Written::deserialize(deserializer)?;
        let Conclusion { outcome, reason, skipped_because, refused_by } = conclusion;
        let reason = reason.unwrap_or_default();
        for finding in result.findings.iter_mut().chain(&mut result.waived) {
            finding.read_its_sentence();
        }
        if result.gate.is_none() {
            match outcome {
                Outcome::UnexpectedPass => result.gate = Some(Gate::Better(reason.clone())),
                Outcome::Fail if result.outcome() != outcome => result.gate = Some(Gate::Worse(reason.clone())),
                _ => {}
            }
        }
        let of_gate = result.gate.as_ref().map_or("", Gate::reason);
        let why = reason.strip_prefix(of_gate).unwrap_or(&reason).trim_start().to_owned();
        result.ending = match (skipped_because, refused_by) {
            (Some(SkippedBecause::Refused), Some(by)) => Ending::Refused(by, why),
            _ if skipped_because.is_some() || outcome == Outcome::Skip => Ending::NotApplicable(why),
            (_, Some(by)) => Ending::Rejected(by, why),
            _ if why.is_empty() && outcome != Outcome::Error => Ending::Finished,
            _ => Ending::CutShort(why),
        };
        Ok(result)
    }
}
