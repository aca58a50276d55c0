//! A stand-in for version 4.0 of the kubernetes provider: the real 3.1.0 behind a relay that gives it 4.0's shapes.
//!
//! Some blocks of the six `_v1` workload types are attributes, their state has a new version, and a state can be moved
//! to them. All else is 3.1.0, with its defects, and with the lenience that the engine has for the legacy SDK.

mod changes;
mod message;
mod moves;
mod schema;
mod values;

use bytes::Bytes;
use tfconform_runner::protobuf;

use crate::relay::Handling;
pub use changes::Changes;
use message::{edited, number, with_number};
pub use moves::Flaw;
use values::{as_attributes, as_blocks};

/// The version of a changed type's state is the real provider's plus this.
const VERSION_STEP: u64 = 10;
/// The field of each request about a resource, and of an imported resource.
const TYPE_NAME: u32 = 1;

pub fn handle(flaw: Option<Flaw>, method: &str, request: Bytes) -> Handling {
    match method {
        "GetProviderSchema" => Handling::rewrite(method, request, schema::reshaped),
        "MoveResourceState" => moves::handle(flaw, &request),
        "ReadResource" if let Some(spoilt) = moves::read(flaw, method, &request) => spoilt,
        _ => reshaped(method, request),
    }
}

/// Each number is that of a field with a resource's attributes, in the request or in the answer.
fn reshaped(method: &str, request: Bytes) -> Handling {
    let Some(changes) = Changes::of(&protobuf::text(&request, TYPE_NAME)) else { return Handling::Pass };
    let (request, in_answer): (_, fn(Bytes, Changes) -> Bytes) = match method {
        "ValidateResourceConfig" => (as_blocks(request, &[2], changes), |answer, _| answer),
        "UpgradeResourceState" => (with_real_state(request, changes), with_state),
        "ReadResource" => (as_blocks(request, &[2], changes), with_state),
        "PlanResourceChange" => (as_blocks(request, &[2, 3, 4], changes), with_plan),
        "ApplyResourceChange" => (as_blocks(request, &[2, 3, 4], changes), with_state),
        "ImportResourceState" => (request, with_imports),
        _ => return Handling::Pass,
    };
    Handling::rewrite(method, request, move |answer| in_answer(answer, changes))
}

fn with_state(answer: Bytes, changes: Changes) -> Bytes {
    as_attributes(answer, &[1], changes)
}

fn with_plan(answer: Bytes, changes: Changes) -> Bytes {
    const REQUIRES_REPLACE: u32 = 2;
    edited(with_state(answer, changes), &[REQUIRES_REPLACE], |path| values::path_in_attributes(&path, changes))
}

fn with_imports(answer: Bytes, changes: Changes) -> Bytes {
    edited(answer, &[1], |resource| as_attributes(resource, &[2], changes))
}

/// A request to upgrade a state. One that the real provider wrote has its shapes already.
fn with_real_state(request: Bytes, changes: Changes) -> Bytes {
    const VERSION: u32 = 2;
    const RAW_STATE: u32 = 3;
    let Some(version) = number(&request, VERSION).checked_sub(VERSION_STEP) else { return request };
    let request = edited(request, &[RAW_STATE], |raw| edited(raw, &[1], |json| values::json_as_blocks(&json, changes)));
    with_number(request, VERSION, version)
}
