//! Tells a create that is refused through the provider's fault from one whose value the sweep chose badly.

use serde_json::Value;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::Request;

use crate::case_type::CaseType;
use crate::cases::case::BuiltCase;
use crate::cases::target::Target;
use crate::schema::field::Field;
use crate::schema::path::{Token, stem};
use crate::search::candidate::Candidate;
use crate::search::outcome::ObjectOutcome;
use crate::search::rejection::RejectionParser;
use crate::symptom::Symptom;

/// The API server's status for an object that is not valid.
const INVALID: u16 = 422;

/// The candidate of a case whose first configuration the API server refused, if no value of its field could do better.
pub(crate) fn candidate(
    target: &Target,
    parser: &RejectionParser,
    built: &BuiltCase,
    observed: &ObjectOutcome,
) -> Option<Candidate> {
    let finding = observed.findings.iter().find(|it| (it.invariant, it.step) == (Invariant::Applies, 1))?;
    let request = finding.requests.iter().find(|request| request.status == INVALID)?;
    let is_unusable =
        has_required_alternative(&target.chain(&built.case.path)) || lacks_a_value(parser, built, request);
    (is_unusable && target.case_types.contains(&CaseType::Unusable)).then(|| Candidate {
        built: built.clone(),
        finding: finding.clone(),
        symptom: Symptom::Unusable,
    })
}

/// Whether the API takes only one of a block's children, and the schema requires another one than that in `chain`.
fn has_required_alternative(chain: &[&Field]) -> bool {
    chain.iter().zip(chain.iter().skip(1)).any(|(block, child)| {
        let is_in_its_way = |other: &Field| other.required && other.name != child.name && block.offers(other);
        block.offers(child) && block.children().iter().any(is_in_its_way)
    })
}

/// Whether the refusal names a place that the configuration fills and the request leaves empty.
fn lacks_a_value(parser: &RejectionParser, built: &BuiltCase, request: &Request) -> bool {
    let configured = built.bodies.first().map(|body| body.attributes()).unwrap_or_default();
    let is_lost = |path: &[Token]| {
        let [around @ .., Token::Name(block), Token::Name(name)] = path else { return false };
        let is_namesake = |attribute: &[String]| matches!(attribute, [.., a, b] if [a, b].map(|it| stem(it)) == [block, name].map(|it| stem(it)));
        let sent = around.iter().try_fold(&request.body, step_into).and_then(|it| it.get(block)?.as_object());
        sent.is_some_and(|sent| sent.get(name).is_none_or(|value| value == ""))
            && configured.iter().any(|(attribute, value)| is_namesake(attribute) && *value != "")
    };
    parser.clauses(request.refusal.as_deref().unwrap_or_default()).iter().any(|(path, _)| is_lost(path))
}

fn step_into<'a>(value: &'a Value, token: &Token) -> Option<&'a Value> {
    match token {
        Token::Name(name) => value.get(name),
        Token::Index(index) => value.get(index),
    }
}
