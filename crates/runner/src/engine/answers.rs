//! What the providers' calls say about the resources of a state.

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::executor::PlannedBlock;
use tfconform_core::object::diff::differences;
use tfconform_core::object::leaves;
use tfconform_core::observation::Unsettled;
use tfconform_core::plan::attribute::{ResourceValues, UNKNOWN};

use super::call_log::Exchange;
use super::state::State;

/// The resources that were applied, less the deletes and the changes that left nothing in `state`.
pub(super) fn resource_values(exchanges: &[Exchange], state: &State) -> Result<Vec<ResourceValues>, Fault> {
    let mut all = Vec::new();
    for exchange in exchanges {
        let Exchange::Applied(request, new) = exchange else { continue };
        let (prior, planned, config) = (request.prior.value()?, request.planned.value()?, request.config.value()?);
        // The protocol does not carry the address.
        let known = if planned.is_null() { &prior } else { &new.value()? };
        if let Some(address) = state.address_of(&request.type_name, known) {
            let (address, resource_type) = (address.to_owned(), request.type_name.clone());
            all.push(ResourceValues { address, resource_type, prior, planned, config });
        }
    }
    let (deletes, mut changes): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.planned.is_null());
    // A replacement is a delete and a create.
    for create in changes.iter_mut().filter(|it| it.prior.is_null()) {
        create.prior =
            deletes.iter().find(|it| it.address == create.address).map(|it| it.prior.clone()).unwrap_or_default();
    }
    changes.sort_by(|one, other| one.address.cmp(&other.address));
    Ok(changes)
}

/// The resources of `state` that a provider called gone.
pub(super) fn gone(exchanges: &[Exchange], state: &State) -> Result<Vec<String>, Fault> {
    let mut all = Vec::new();
    for exchange in exchanges {
        if let Exchange::Gone(request) = exchange {
            all.extend(state.address_of(&request.type_name, &request.state.value()?).map(str::to_owned));
        }
    }
    Ok(all)
}

/// Where the configurations that a plan was made for are unknown, or are not those that were last `applied`.
///
/// A resource that the apply left alone is compared with an `earlier` plan of the same configuration.
pub(super) fn unsettled(
    exchanges: &[Exchange],
    state: &State,
    applied: &[ResourceValues],
    earlier: &[Exchange],
) -> Result<Vec<Unsettled>, Fault> {
    let earlier = planned_configs(earlier, state)?;
    let mut all = Vec::new();
    for (address, config) in planned_configs(exchanges, state)? {
        let at = |pointer, is_unknown| Unsettled {
            address: address.to_owned(),
            pointer,
            is_unknown,
            is_since_a_plan: false,
        };
        let unknown = leaves(&config).into_iter().filter(|(_, leaf)| *leaf == UNKNOWN);
        all.extend(unknown.map(|(pointer, _)| at(pointer, true)));
        if let Some(last) = applied.iter().find(|it| it.address == address) {
            all.extend(differences(&last.config, &config).into_iter().map(|it| at(it.path, false)));
        } else if let Some((_, planned)) = earlier.iter().find(|(other, _)| *other == address) {
            let changes = differences(planned, &config).into_iter();
            all.extend(changes.map(|it| Unsettled { is_since_a_plan: true, ..at(it.path, false) }));
        }
    }
    Ok(all)
}

/// The configuration that each resource of `state` was planned for.
fn planned_configs<'s>(exchanges: &[Exchange], state: &'s State) -> Result<Vec<(&'s str, Value)>, Fault> {
    let mut all = Vec::new();
    for exchange in exchanges {
        if let Exchange::Planned(request, _) = exchange
            && let Some(address) = state.address_of(&request.type_name, &request.prior.value()?)
        {
            all.push((address, request.config.value()?));
        }
    }
    Ok(all)
}

/// `folder` is taken out of each configuration.
pub(super) fn planned_blocks(exchanges: &[Exchange], folder: &str) -> Result<Vec<PlannedBlock>, Fault> {
    let mut blocks = Vec::new();
    for exchange in exchanges {
        if let Exchange::Planned(request, planned) = exchange {
            let mut config = request.config.value()?;
            remove_from_strings(&mut config, folder);
            blocks.push(PlannedBlock { resource_type: request.type_name.clone(), config, planned: planned.value()? });
        }
    }
    Ok(blocks)
}

fn remove_from_strings(value: &mut Value, unwanted: &str) {
    match value {
        Value::String(text) => *text = text.replace(unwanted, ""),
        Value::Array(items) => items.iter_mut().for_each(|item| remove_from_strings(item, unwanted)),
        Value::Object(members) => members.values_mut().for_each(|member| remove_from_strings(member, unwanted)),
        _ => {}
    }
}
