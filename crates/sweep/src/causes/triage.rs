//! Gives a confirmed finding its class and its impact, and says which side is wrong.

use serde_json::Value;
use tfconform_core::verdict::Finding;
use tfconform_core::verdict::triage::{Class, Impact, Side, Triage};

use crate::cases::target::Target;
use crate::causes::reduce::Reproduction;
use crate::schema::hints::ImpactRule;
use crate::symptom::Symptom;

pub(crate) fn triage(
    target: &Target,
    field: &[String],
    symptom: Symptom,
    finding: &Finding,
    reproduction: &Reproduction,
    rules: &[ImpactRule],
) -> Triage {
    let schema = target.chain(field).last().map(|field| field.flags).unwrap_or_default();
    let class = match symptom {
        Symptom::NeedlessReplacement => Class::Declared,
        // A computed list that loses only one of its elements is still configured, and has to follow.
        Symptom::SilentNonRemoval if schema.computed && reproduction.configured.is_none() => Class::Declared,
        // To the legacy SDK an empty string is no value.
        Symptom::SilentNonUpdate if schema.computed && reproduction.configured == Some("".into()) => Class::Declared,
        _ => Class::Defect,
    };
    let name = target.field_name(field);
    let name: Vec<_> = name.split('.').collect();
    let applies = |rule: &&ImpactRule| {
        rule.at.as_ref().is_none_or(|at| at.matches(&name))
            && rule.symptoms.as_ref().is_none_or(|it| it.contains(&symptom))
    };
    let rule = rules.iter().find(applies);
    let has = |side: &Value| reproduction.configured.as_ref().is_some_and(|value| is_same_scalar(value, side));
    let wrong = match (has(&finding.actual), has(&finding.expected)) {
        (true, false) => Some(Side::Create),
        (false, true) => Some(Side::Update),
        // A value that is no longer configured can only be left over from an earlier step.
        _ => matches!(symptom, Symptom::SilentNonRemoval | Symptom::Inherited).then_some(Side::Update),
    };
    Triage {
        class,
        impact: rule.map_or(Impact::Noise, |rule| rule.impact),
        impact_reason: rule.map(|rule| rule.reason.clone()).unwrap_or_default(),
        schema,
        change: reproduction.change.clone(),
        wrong: wrong.filter(|_| symptom.is_live()),
        since: None,
    }
}

/// A provider may take as text what the API has as a number.
fn is_same_scalar(configured: &Value, live: &Value) -> bool {
    configured == live
        || configured.as_str().is_some_and(|text| live.is_number() && text.parse().ok().as_ref() == live.as_number())
}
