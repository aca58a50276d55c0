//! Plans the change of one resource, and applies it.

use serde_json::Value;
use tfconform_core::object::strings;
use tfconform_core::observation::{PlanKind, Values};
use tfconform_core::plan::attribute::UNKNOWN;

use super::client::{Client, Stop, check, value_of};
use super::stored::Instance;
use crate::engine::messages::{AttributePath, PlanResponse};

pub(super) struct Change {
    pub kind: PlanKind,
    /// As the refresh left it.
    pub prior: Option<Instance>,
    /// Null for a delete, which has no `plan` either.
    config: Value,
    /// With the state that it plans.
    plan: Option<(PlanResponse, Value)>,
    replace_paths: Vec<Vec<Value>>,
}

impl Change {
    /// What leaves a resource as it is.
    pub fn none(prior: Option<Instance>) -> Self {
        Self { kind: PlanKind::None, prior, config: Value::Null, plan: None, replace_paths: Vec::new() }
    }

    pub fn delete(prior: Option<Instance>) -> Self {
        Self { kind: if prior.is_some() { PlanKind::Delete } else { PlanKind::None }, ..Self::none(prior) }
    }

    pub async fn plan(client: &Client<'_>, prior: Option<Instance>, config: Value) -> Result<Self, Stop> {
        let kept = prior.as_ref().filter(|it| !it.is_tainted);
        let (mut plan, mut replace_paths) = (client.plan(kept, &config).await?, Vec::new());
        let kind = match kept {
            None if prior.is_some() => PlanKind::Replace,
            None => PlanKind::Create,
            Some(Instance { attributes, .. }) => {
                let planned = value_of(&plan.planned)?;
                replace_paths = changed_among(&plan.requires_replace, attributes, &planned)?;
                if !replace_paths.is_empty() {
                    plan = client.plan(None, &config).await?;
                    PlanKind::Replace
                } else if planned == *attributes
                    || (!plan.legacy_type_system && client.schema.block.is_unchanged(attributes, &planned))
                {
                    PlanKind::None
                } else {
                    PlanKind::Update
                }
            }
        };
        let planned = value_of(&plan.planned)?;
        Ok(Self { kind, prior, config, plan: Some((plan, planned)), replace_paths })
    }

    /// As `show -json` has them, but with [`UNKNOWN`] in place of each value that is left open.
    pub fn values(&self) -> Values {
        Values {
            before: self.prior.as_ref().map(|it| it.attributes.clone()).into(),
            after: self.plan.as_ref().map(|(_, planned)| planned.clone()).into(),
            replace_paths: self.replace_paths.clone(),
            ..Values::default()
        }
    }

    /// `stored` begins as `prior`, and ends as what the state holds, also after an error.
    pub async fn apply(&self, client: &Client<'_>, stored: &mut Option<Instance>) -> Result<(), Stop> {
        if matches!(self.kind, PlanKind::Delete | PlanKind::Replace) {
            send(client, stored, None, &Value::Null).await?;
        }
        if matches!(self.kind, PlanKind::Create | PlanKind::Update | PlanKind::Replace) {
            send(client, stored, self.plan.as_ref(), &self.config).await?;
        }
        Ok(())
    }
}

async fn send(
    client: &Client<'_>,
    stored: &mut Option<Instance>,
    plan: Option<&(PlanResponse, Value)>,
    config: &Value,
) -> Result<(), Stop> {
    let answer = client.apply(stored.as_ref(), plan.map(|(plan, _)| plan), config).await?;
    let (ended, new) = (check(&answer.diagnostics), client.instance(&answer.state, answer.private, answer.identity)?);
    let is_as_planned = match (plan, &new) {
        (Some((_, planned)), Some(new)) => {
            answer.legacy_type_system || client.schema.block.is_as_planned(planned, &new.attributes)
        }
        (None, None) => true,
        _ => false,
    };
    if (ended.is_ok() && !is_as_planned) || new.iter().any(|it| strings(&it.attributes).contains(&UNKNOWN)) {
        return Err(Stop::NotModelled("an apply has a result that the engine may refuse"));
    }
    // A create that fails leaves its resource tainted. An error with no state leaves the state as it was.
    let is_tainted = ended.is_err() && stored.as_ref().is_none_or(|it| it.is_tainted);
    if ended.is_ok() || new.is_some() {
        *stored = new.map(|it| Instance { is_tainted, ..it });
    }
    ended
}

/// A path forces a replacement only if the plan changes the value there, or leaves it open.
fn changed_among(paths: &[AttributePath], prior: &Value, planned: &Value) -> Result<Vec<Vec<Value>>, Stop> {
    fn at<'a>(value: &'a Value, path: &[Value]) -> Option<&'a Value> {
        path.iter().try_fold(value, |value, key| match key.as_u64() {
            _ if value == UNKNOWN => Some(value),
            Some(index) => value.get(usize::try_from(index).ok()?),
            None => value.get(key.as_str()?),
        })
    }
    let mut changed = Vec::new();
    for AttributePath { steps } in paths {
        let keys = steps.iter().map(|it| it.attribute.clone().or(it.key.clone()).map_or(it.index.into(), Value::from));
        let path: Vec<Value> = keys.collect();
        match [prior, planned].map(|value| at(value, &path)) {
            [None, None] => return Err(Stop::NotModelled("a replacement is for a value that does not exist")),
            [a, b] if a.unwrap_or(&Value::Null) != b.unwrap_or(&Value::Null) => changed.push(path),
            _ => {}
        }
    }
    Ok(changed)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::engine::messages::PathStep;

    #[rstest]
    #[case::same(json!([1]), json!([1, 2]), Some(0))]
    #[case::changed(json!([1]), json!([2]), Some(1))]
    #[case::removed(json!([1]), json!([]), Some(1))]
    #[case::null_and_absent(json!([null]), json!([]), Some(0))]
    #[case::left_open(json!([null]), json!(UNKNOWN), Some(1))]
    #[case::nowhere(json!([]), json!([]), None)]
    fn only_a_changed_value_forces_a_replacement(#[case] a: Value, #[case] b: Value, #[case] expected: Option<usize>) {
        let name = PathStep { attribute: Some("a".into()), ..PathStep::default() };
        let path = AttributePath { steps: vec![name, PathStep { index: Some(0), ..PathStep::default() }] };
        let changed = changed_among(&[path], &json!({"a": a}), &json!({"a": b}));
        assert_eq!(changed.ok().map(|paths| paths.len()), expected);
    }
}
