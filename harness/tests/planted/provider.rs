//! The real provider with a defect planted in it, by a relay that rewrites its calls.
//!
//! The relay hides each defect from the engine: the state and every read have the configured value, so plans are empty.

use std::sync::LazyLock;

use bytes::Bytes;
use prost::Message;
use rmpv::Value as Packed;
use serde_json::Value;

use crate::defects::{self, Defect, Kind};
use crate::relay::{DynamicValue, Handling};

/// An object of this name, with a number after it, has the defect of that number.
pub const PLANTED: &str = "planted-";

static DEFECTS: LazyLock<Vec<Defect>> = LazyLock::new(defects::all);

/// The start of a request to read or to apply.
#[derive(Message)]
struct Prior {
    #[prost(message, required, tag = 2)]
    state: DynamicValue,
}

#[derive(Message)]
struct Change {
    #[prost(message, required, tag = 3)]
    planned: DynamicValue,
    #[prost(message, required, tag = 4)]
    config: DynamicValue,
}

#[derive(Message)]
struct Answer {
    #[prost(message, required, tag = 1)]
    state: DynamicValue,
}

impl DynamicValue {
    fn with(&self, path: &[Value], value: &Packed) -> Self {
        let mut whole = self.unpack();
        if let Some(place) = at(&mut whole, path) {
            place.clone_from(value);
        }
        Self::of(&whole)
    }

    fn get(&self, path: &[Value]) -> Packed {
        at(&mut self.unpack(), path).map_or(Packed::Nil, |it| it.clone())
    }
}

fn at<'a>(whole: &'a mut Packed, path: &[Value]) -> Option<&'a mut Packed> {
    path.iter().try_fold(whole, |value, step| match value {
        Packed::Array(items) => items.get_mut(step.as_u64()? as usize),
        Packed::Map(members) => members.iter_mut().find(|(key, _)| key.as_str() == step.as_str()).map(|(_, it)| it),
        _ => None,
    })
}

fn pack(value: &Value) -> Packed {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().unwrap().into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Packed::Array(items.iter().map(pack).collect()),
        _ => Packed::Nil,
    }
}

fn defect_of(state: &DynamicValue) -> Option<&'static Defect> {
    let name = state.get(&["metadata".into(), 0.into(), "name".into()]);
    DEFECTS.get(name.as_str()?.strip_prefix(PLANTED)?.parse::<usize>().ok()?)
}

/// A field that comes again in a protobuf message takes the place of the first.
fn overwritten(message: &[u8], fields: impl Message) -> Bytes {
    [message, &fields.encode_to_vec()].concat().into()
}

fn decode<M: Message + Default>(message: &[u8]) -> M {
    M::decode(message).unwrap()
}

/// Sends `request`, and puts the value `shown` into the state that comes back.
fn showing(method: &str, request: Bytes, defect: &'static Defect, shown: Packed) -> Handling {
    Handling::rewrite(method, request, move |answer| {
        overwritten(&answer, Answer { state: decode::<Answer>(&answer).state.with(&defect.path, &shown) })
    })
}

pub fn plant(method: &str, request: Bytes) -> Handling {
    match method {
        "ReadResource" => plant_in_a_read(method, request),
        "ApplyResourceChange" => plant_in_an_apply(method, &request),
        _ => Handling::Pass,
    }
}

fn plant_in_a_read(method: &str, request: Bytes) -> Handling {
    let prior = decode::<Prior>(&request).state;
    match defect_of(&prior).filter(|it| !it.path.is_empty()) {
        Some(defect) => showing(method, request, defect, prior.get(&defect.path)),
        None => Handling::Pass,
    }
}

fn plant_in_an_apply(method: &str, request: &Bytes) -> Handling {
    let prior = decode::<Prior>(request).state;
    let Change { planned, config } = decode(request);
    let Some(defect @ Defect { path, .. }) = defect_of(&planned).or(defect_of(&prior)) else { return Handling::Pass };
    let sent = match (defect.kind, prior.unpack().is_nil(), planned.unpack().is_nil()) {
        (Kind::DeleteDoesNothing, _, true) => {
            return Handling::Answer(Answer { state: planned }.encode_to_vec().into());
        }
        (Kind::CreateSendsAnother, true, _) => pack(&defect.other),
        (Kind::CreateLeavesOut, true, _) => Packed::Nil,
        (Kind::UpdateKeeps | Kind::RemovalKeeps, false, false) => prior.get(path),
        _ => return Handling::Pass,
    };
    let change = Change { planned: planned.with(path, &sent), config: config.with(path, &sent) };
    showing(method, overwritten(request, change), defect, planned.get(path))
}
