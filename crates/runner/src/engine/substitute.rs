//! Gives a provider other values than a module has, and the engine the module's own again.
//!
//! Only the engine can work the values out, so this cannot be done in the module's text.

use bytes::Bytes;
use prost::Message;
use rmpv::Value as Packed;
use serde_json::Value;
use tfconform_core::modules::charts::ChartSources;
use tfconform_core::modules::stand_in::SLEEP;

use super::messages::DynamicValue;
use super::{charts, protocol};
use crate::protobuf;

const TAKE_A_CHART: [&str; 2] = ["helm_release", "helm_template"];
const DURATIONS: [&str; 2] = ["create_duration", "destroy_duration"];

/// What is to be replaced.
#[derive(Clone, Debug, Default)]
pub struct Substitutes {
    pub charts: ChartSources,
    pub skips_sleeps: bool,
}

/// One call with other values.
pub(super) struct Substitution {
    pub request: Bytes,
    swaps: Vec<Swap>,
}

/// One attribute, with its value for the engine and for the provider.
struct Swap {
    attribute: &'static str,
    own: Packed,
    substitute: Packed,
}

impl Substitutes {
    /// `None` if the call goes on as it is.
    pub(super) fn in_call(&self, method: &str, framed: &Bytes) -> Option<Substitution> {
        // The fields that have the resource's values, from the earliest to the latest.
        let tags: &[u32] = match method {
            "PlanResourceChange" | "ApplyResourceChange" => &[2, 3, 4],
            "ReadDataSource" => &[2],
            _ => return None,
        };
        let request = protocol::unframe(framed)?;
        let values = |tag: &u32| DynamicValue::decode(protobuf::values(&request, *tag).next()?).ok()?.value().ok();
        let swaps = match &*protobuf::text(&request, 1) {
            SLEEP if self.skips_sleeps && method == "ApplyResourceChange" => {
                no_durations(&tags.iter().rev().filter_map(values).find(Value::is_object)?)
            }
            name if TAKE_A_CHART.contains(&name) => self.local_chart(&values(tags.last()?)?)?,
            _ => return None,
        };
        let request = protocol::edited(framed, tags, |values| swap(values, &swaps, |it| [&it.own, &it.substitute]))?;
        Some(Substitution { request, swaps })
    }

    fn local_chart(&self, config: &Value) -> Option<Vec<Swap>> {
        let path = charts::find(&self.charts.find(config)?, config["version"].as_str());
        let swap = |attribute, substitute| Swap { attribute, own: packed(&config[attribute]), substitute };
        let mut swaps =
            vec![swap("chart", path.to_string_lossy().into_owned().into()), swap("repository", Packed::Nil)];
        // A repository's chart comes with its dependencies, and the folder is the user's.
        if config["dependency_update"] == true {
            swaps.push(swap("dependency_update", false.into()));
        }
        Some(swaps)
    }
}

impl Substitution {
    /// The framed answer with the module's own values.
    pub fn answer(&self, framed: &Bytes) -> Option<Bytes> {
        protocol::edited(framed, &[1], |values| swap(values, &self.swaps, |it| [&it.substitute, &it.own]))
    }
}

fn no_durations(values: &Value) -> Vec<Swap> {
    let given = DURATIONS.into_iter().filter(|name| values[name].is_string());
    given.map(|attribute| Swap { attribute, own: packed(&values[attribute]), substitute: "0s".into() }).collect()
}

fn packed(value: &Value) -> Packed {
    match value {
        Value::String(text) => text.as_str().into(),
        Value::Bool(flag) => (*flag).into(),
        _ => Packed::Nil,
    }
}

/// Gives each attribute that has the first of its two values the second. An earlier state may have a third.
fn swap(values: &mut Packed, swaps: &[Swap], direction: impl Fn(&Swap) -> [&Packed; 2]) {
    let Packed::Map(attributes) = values else { return };
    // The legacy SDK does not keep null and the empty text apart.
    let is_same = |one: &Packed, other: &Packed| one == other || (one.as_str() == Some("") && other.is_nil());
    for (name, value) in attributes {
        if let Some([from, to]) = swaps.iter().find(|it| name.as_str() == Some(it.attribute)).map(&direction)
            && is_same(value, from)
            && !is_same(value, to)
        {
            *value = to.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::messages::{ApplyRequest, ApplyResponse};

    /// What the provider is asked to apply, and what the engine is told if the provider answers with just that.
    fn applied(substitutes: &Substitutes, type_name: &str, values: &Value) -> Option<[Value; 2]> {
        let given = DynamicValue::of(values);
        let prior = DynamicValue::of(&Value::Null);
        let call = ApplyRequest {
            type_name: type_name.into(),
            prior,
            planned: given.clone(),
            config: given,
            ..Default::default()
        };
        let substitution = substitutes.in_call("ApplyResourceChange", &protocol::frame(&call.encode_to_vec())?)?;
        let state = ApplyRequest::decode(protocol::unframe(&substitution.request)?).unwrap().planned;
        let answer = protocol::frame(&ApplyResponse { state: state.clone(), ..Default::default() }.encode_to_vec())?;
        let told = ApplyResponse::decode(protocol::unframe(&substitution.answer(&answer)?)?).unwrap().state;
        Some([state, told].map(|it| it.value().unwrap()))
    }

    #[test]
    fn a_sleep_takes_no_time_and_keeps_its_duration() {
        let own = json!({"create_duration": "2m", "destroy_duration": null});
        assert_eq!(applied(&Substitutes::default(), SLEEP, &own), None);
        let short = json!({"create_duration": "0s", "destroy_duration": null});
        let substitutes = Substitutes { skips_sleeps: true, ..Substitutes::default() };
        assert_eq!(applied(&substitutes, SLEEP, &own), Some([short, own]));
    }

    #[test]
    fn a_chart_comes_from_the_folder_which_is_not_written_to() {
        let charts = ChartSources(vec![("https://a.invalid".into(), "/no/charts".into())]);
        let own = json!({"repository": "https://a.invalid", "chart": "app", "dependency_update": true});
        let local = json!({"repository": null, "chart": "/no/charts/app.tgz", "dependency_update": false});
        assert_eq!(applied(&Substitutes { charts, skips_sleeps: false }, "helm_release", &own), Some([local, own]));
    }
}
