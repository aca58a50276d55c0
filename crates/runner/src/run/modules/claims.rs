//! Finds what was lent to a module although the module makes it itself. Such a loan would hide a fault of order.

use serde_json::Value;
use tfconform_core::add_ons::foreign_kinds::{ForeignKind, ForeignKinds};
use tfconform_core::add_ons::order::{AppliedModule, Breach, Flaw, Need, Needed, is_an_editor};
use tfconform_core::error::Fault;
use tfconform_core::hcl::Address;
use tfconform_core::object::{ObjectId, strings, text};
use tfconform_core::observation::Diagnostic;

use super::bench::Bench;
use super::settle::{Round, Settled};
use crate::wire::Clearing;

/// A lent object that the module has tried to make.
pub(super) struct Claim {
    id: ObjectId,
    /// The kind that it defines, if it is a definition.
    kind: Option<ForeignKind>,
    /// The resources that may have tried.
    by: Vec<String>,
}

/// The claims since the last apply from nothing.
pub(super) async fn find(bench: &Bench<'_, '_>, settled: &Settled) -> Result<Vec<Claim>, Fault> {
    let of_kinds = bench.lent.kinds.iter().map(|kind| (ObjectId::of(&kind.definition()), Some(kind.clone())));
    let loans: Vec<_> = of_kinds.chain(bench.lent.objects.iter().map(|id| (id.clone(), None))).collect();
    if loans.is_empty() {
        return Ok(Vec::new());
    }
    let testbed = &bench.testbed;
    let state = testbed.workspace.state()?;
    let resources = state.resources();
    let written = testbed.wire.written();
    let live = testbed.wire.snapshot().await?;
    let rules = &testbed.context.settings.rules;
    let module = AppliedModule::new(&resources, &[], &written, &live, &state.owners(&live), rules);
    let requests = testbed.wire.requests();
    let writers = testbed.wire.writers();
    let errors: Vec<_> = settled.stall().into_iter().flat_map(Round::errors).collect();

    let mut claims = Vec::new();
    for (id, kind) in loans {
        let is_it = |object: &Value| match &kind {
            Some(kind) => kind.is_defined_by(object),
            None => ObjectId::of(object) == id,
        };
        // Helm passes over a definition in `crds` and the namespace of `create_namespace` if their create is refused.
        let create = requests.iter().find(|it| it.method == "POST" && is_it(&it.body));
        let refusal = create.and_then(|it| it.refusal.as_deref());
        let mut by: Vec<_> = errors.iter().filter_map(|error| finder_of(error, &id, refusal)).collect();
        // A manifest that is applied over the object takes it for its own.
        if let Some(object) = live.get(&id).filter(|_| writers.contains_key(&id)) {
            let has_it = resources.iter().filter(|it| strings(&it.attributes).contains(&text(object, "/metadata/uid")));
            by.extend(has_it.filter(|it| !is_an_editor(&it.resource_type)).map(|it| it.address.clone()));
        }
        if by.is_empty()
            && let Some(create) = create
        {
            by = module.senders_of(&create.body);
        }
        if create.is_some() || !by.is_empty() {
            claims.push(Claim { id, kind, by });
        }
    }
    Ok(claims)
}

/// The resource of an error, if that is about an object which was in its way.
///
/// Helm and `kubernetes_manifest` look for an object before they send a create, so only their errors name it.
fn finder_of(error: &Diagnostic, id: &ObjectId, refusal: Option<&str>) -> Option<String> {
    let address = Address::parse(error.address.as_ref()?)?;
    let names = [format!("{} \"{}\"", id.kind, id.name), format!("\"{}/{}\"", id.namespace, id.name)];
    let said = error.text();
    let is_named = names.iter().map(String::as_str).chain(refusal).any(|it| said.contains(it));
    let makes_objects = !address.is_data && !is_an_editor(&address.resource_type);
    if error.from_provider && makes_objects && is_named { error.address.clone() } else { None }
}

/// Takes back what is claimed, for good.
pub(super) async fn withdraw(bench: &mut Bench<'_, '_>, claims: &[Claim]) -> Result<(), Fault> {
    for claim in claims {
        match &claim.kind {
            Some(kind) => {
                bench.lent.kinds.remove(kind);
                bench.own.kinds.insert(kind.clone());
            }
            None => {
                bench.lent.objects.retain(|id| *id != claim.id && ObjectId::of_namespace(&id.namespace) != claim.id);
                bench.own.objects.insert(claim.id.clone());
            }
        }
    }
    bench.testbed.wire.clear(Clearing::All).await
}

/// The breaches of a module that has stalled for want of what it makes only afterwards. `given` are its blocks.
pub(super) fn circles(claims: &[Claim], stall: &Round, given: &[Value]) -> Vec<Breach> {
    let failed = stall.failed();
    let mut breaches = Vec::new();
    for error in stall.errors().filter(|error| error.from_provider) {
        let Some(resource) = &error.address else { continue };
        let lacking_kinds = ForeignKinds::suspects(given, &[error], &ForeignKinds::default());
        for claim in claims {
            let needed = match &claim.kind {
                Some(kind) if lacking_kinds.has(kind) => Needed::Kind(kind.kind.clone()),
                None if stall.lacks(&claim.id) && error.text().contains(&format!("\"{}\"", claim.id.name)) => {
                    if claim.id.is_namespace() { Needed::Namespace } else { Needed::Object }
                }
                _ => continue,
            };
            let had_no_turn = |it: &&String| stall.state.attributes(it).is_none() && !failed.contains(*it);
            let first = claim.by.iter().find(had_no_turn).or(claim.by.iter().find(|it| *it == resource));
            if let Some(first) = first {
                let need = Need { resource: resource.clone(), first: first.clone(), needed, object: claim.id.clone() };
                breaches.push(Breach { need, flaw: Flaw::Circle, error: error.text() });
            }
        }
    }
    breaches
}
