//! What one provider was asked and what it answered during one engine command, as the relay saw it.

use std::collections::HashSet;

use bytes::Bytes;
use prost::{DecodeError, Message};
use tfconform_core::observation::Diagnostic;

use super::messages::diagnostic::Severity;
use super::messages::{self, ApplyRequest, ApplyResponse, ConfigRequest, DiagnosticsFirst, DiagnosticsSecond};
use super::messages::{DataResponse, DynamicValue, FunctionResponse};
use super::messages::{PlanRequest, PlanResponse, ReadRequest, ReadResponse};
use super::plugin::StartError;
use super::protocol::unframe;

/// The calls whose values are of use later.
#[derive(Clone)]
pub(super) enum Exchange {
    /// The provider's own settings.
    Configured(DynamicValue),
    /// A block of the type in `subject`, with all the values that the engine has worked out.
    Validated(ConfigRequest),
    /// The provider answered a read, without an error, that the resource is gone.
    Gone(ReadRequest),
    /// The provider answered, without an error, with a state of another resource type.
    Moved,
    /// With the values that it planned.
    Planned(PlanRequest, DynamicValue),
    /// With the state that came of it.
    Applied(ApplyRequest, DynamicValue),
}

#[derive(Default)]
pub(super) struct CallLog {
    pub exchanges: Vec<Exchange>,
    /// The methods of the calls that have no answer yet.
    pub open: Vec<String>,
    /// The summary of each diagnostic, and the text of each other error, that the provider answered with.
    said: HashSet<String>,
    said_in_validation: HashSet<String>,
    /// Whether the connection broke during a call.
    pub is_connection_lost: bool,
    /// Why a further process did not come up, or why a call was not passed on.
    pub start_error: Option<StartError>,
    /// Why a message could not be read. What the others say is then not the whole.
    pub unreadable: Option<String>,
}

impl CallLog {
    /// Takes the framed messages of one call, and returns whether the provider had nothing to say against it.
    pub fn record(&mut self, method: &str, request: &Bytes, response: &Bytes, grpc_error: Option<String>) -> bool {
        self.open.iter().position(|it| it == method).map(|at| self.open.remove(at));
        // A call that fails as a whole has no answer, which reads as an empty message.
        let messages = unframe(request).zip(if response.is_empty() { Some(Bytes::new()) } else { unframe(response) });
        let read = messages.ok_or_else(|| "it is compressed".to_owned());
        let read = read.and_then(|(request, response)| decode(method, request, response).map_err(|it| it.to_string()));
        let (said, exchange) = read.unwrap_or_else(|cause| {
            self.unreadable = Some(format!("a message of {method} cannot be read: {cause}"));
            Default::default()
        });
        let said: Vec<_> = said.iter().chain(&grpc_error).map(|text| single_spaced(text)).collect();
        let is_silent = said.is_empty();
        self.said_in_validation
            .extend(said.iter().filter(|text| method.starts_with("Validate") && !text.is_empty()).cloned());
        self.said.extend(said.into_iter().filter(|text| !text.is_empty()));
        self.exchanges.extend(exchange);
        is_silent
    }

    pub fn has_said_in_validation(&self, diagnostic: &Diagnostic) -> bool {
        self.said_in_validation.contains(&single_spaced(&diagnostic.summary))
    }

    /// Whether the provider chose the diagnostic's words, which the engine did not merely put into its own.
    pub fn has_worded(&self, diagnostic: &Diagnostic) -> bool {
        let telling = if diagnostic.summary.trim().is_empty() { &diagnostic.detail } else { &diagnostic.summary };
        self.said.contains(&single_spaced(telling))
    }

    /// Whether the engine only passes on what this provider answered. It may wrap the text, or put words before it.
    pub fn has_said(&self, diagnostic: &Diagnostic) -> bool {
        let text = single_spaced(&diagnostic.text());
        self.said.iter().any(|said| text.contains(said))
    }
}

/// What the provider said in a call, and the call's values.
fn decode(method: &str, request: Bytes, response: Bytes) -> Result<(Vec<String>, Option<Exchange>), DecodeError> {
    let (diagnostics, exchange) = match method {
        "Configure" | "ConfigureProvider" => {
            let settings = ConfigRequest::decode(request)?.config;
            (DiagnosticsFirst::decode(response)?.diagnostics, Some(Exchange::Configured(settings)))
        }
        "ValidateResourceTypeConfig"
        | "ValidateResourceConfig"
        | "ValidateDataSourceConfig"
        | "ValidateDataResourceConfig"
        | "ValidateEphemeralResourceConfig" => (
            DiagnosticsFirst::decode(response)?.diagnostics,
            Some(Exchange::Validated(ConfigRequest::decode(request)?)),
        ),
        "ReadResource" => {
            let ReadResponse { state, diagnostics, .. } = ReadResponse::decode(response)?;
            let is_gone = state.is_null() && diagnostics.iter().all(|it| it.severity() != Severity::Error);
            (diagnostics, is_gone.then(|| ReadRequest::decode(request)).transpose()?.map(Exchange::Gone))
        }
        "MoveResourceState" => {
            let DataResponse { state } = DataResponse::decode(response.clone())?;
            let diagnostics = DiagnosticsSecond::decode(response)?.diagnostics;
            let has_state = !state.msgpack.is_empty() || state.json.is_some();
            let has_moved = has_state && diagnostics.iter().all(|it| it.severity() != Severity::Error);
            (diagnostics, has_moved.then_some(Exchange::Moved))
        }
        "PlanResourceChange" => {
            let PlanResponse { planned, diagnostics, .. } = PlanResponse::decode(response)?;
            (diagnostics, Some(Exchange::Planned(PlanRequest::decode(request)?, planned)))
        }
        "ApplyResourceChange" => {
            let ApplyResponse { state, diagnostics, .. } = ApplyResponse::decode(response)?;
            (diagnostics, Some(Exchange::Applied(ApplyRequest::decode(request)?, state)))
        }
        "CallFunction" => {
            return Ok((Vec::from_iter(FunctionResponse::decode(response)?.error.map(|it| it.text)), None));
        }
        "GetSchema" | "GetProviderSchema" => (messages::SchemaResponse::decode(response)?.diagnostics, None),
        "OpenEphemeralResource" | "RenewEphemeralResource" | "CloseEphemeralResource" => {
            (DiagnosticsFirst::decode(response)?.diagnostics, None)
        }
        "PrepareProviderConfig"
        | "ValidateProviderConfig"
        | "ReadDataSource"
        | "ImportResourceState"
        | "UpgradeResourceState"
        | "UpgradeResourceIdentity"
        | "GetResourceIdentitySchemas"
        | "GetMetadata"
        | "GetFunctions" => (DiagnosticsSecond::decode(response)?.diagnostics, None),
        _ => (Vec::new(), None),
    };
    let telling = |it: messages::Diagnostic| if it.summary.trim().is_empty() { it.detail } else { it.summary };
    Ok((diagnostics.into_iter().map(telling).collect(), exchange))
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::messages::function_response;
    use crate::engine::protocol::frame;

    fn log_of(method: &str, response: &[u8]) -> CallLog {
        let mut log = CallLog::default();
        log.record(method, &frame(&[]).unwrap(), &frame(response).unwrap(), None);
        log
    }

    fn printed(detail: &str) -> Diagnostic {
        Diagnostic { summary: "Invalid argument".into(), detail: detail.into(), ..Diagnostic::default() }
    }

    #[test]
    fn the_error_of_a_function_is_the_provider_s_answer() {
        let error = Some(function_response::Error { text: "no such\nmanifest".into() });
        let log = log_of("CallFunction", &FunctionResponse { error, result: None }.encode_to_vec());
        assert!(log.has_said(&printed("For \"x\": no such manifest.")) && !log.has_said(&printed("It is null.")));
    }

    #[test]
    fn private_data_that_looks_like_a_diagnostic_is_none() {
        let response = ApplyResponse { private: b"\x08\x01\x12\x02no".into(), ..Default::default() };
        assert!(!log_of("ApplyResourceChange", &response.encode_to_vec()).has_said(&printed("no")));
    }

    #[test]
    fn a_bad_message_is_not_taken_for_an_empty_one() {
        let log = log_of("ReadResource", b"\x0a\x7f");
        assert!(log.exchanges.is_empty() && log.unreadable.unwrap().contains("ReadResource"));
    }
}
