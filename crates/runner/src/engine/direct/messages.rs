//! The plugin protocol's messages, as far as the stand-in uses them. Protocols 5 and 6 number these fields alike.

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Message)]
pub(super) struct DynamicValue {
    #[prost(bytes = "bytes", tag = "1")]
    pub msgpack: Bytes,
}

#[derive(Message)]
pub(super) struct Diagnostic {
    /// 1 is an error.
    #[prost(int32, tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub summary: String,
    #[prost(string, tag = "3")]
    pub detail: String,
}

#[derive(Message)]
pub(super) struct Diagnostics {
    #[prost(message, repeated, tag = "1")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Message)]
pub(super) struct ClientCapabilities {
    #[prost(bool, tag = "2")]
    pub write_only_attributes_allowed: bool,
}

/// Configures the provider, with the engine's version as the subject, or validates a resource, with its type.
#[derive(Message)]
pub(super) struct ConfigRequest {
    #[prost(string, tag = "1")]
    pub subject: String,
    #[prost(message, required, tag = "2")]
    pub config: DynamicValue,
    #[prost(message, required, tag = "3")]
    pub capabilities: ClientCapabilities,
}

#[derive(Message)]
pub(super) struct UpgradeRequest {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
    #[prost(message, required, tag = "3")]
    pub raw_state: RawState,
}

#[derive(Message)]
pub(super) struct RawState {
    #[prost(string, tag = "1")]
    pub json: String,
}

/// Also the answer to an upgrade, which has only the first two fields.
#[derive(Message)]
pub(super) struct ReadResponse {
    #[prost(message, required, tag = "1")]
    pub state: DynamicValue,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bytes = "vec", tag = "3")]
    pub private: Vec<u8>,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub identity: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct ReadRequest {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, required, tag = "2")]
    pub state: DynamicValue,
    #[prost(bytes = "vec", tag = "3")]
    pub private: Vec<u8>,
    #[prost(bytes = "vec", optional, tag = "6")]
    pub identity: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct PlanRequest {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, required, tag = "2")]
    pub prior: DynamicValue,
    #[prost(message, required, tag = "3")]
    pub proposed: DynamicValue,
    #[prost(message, required, tag = "4")]
    pub config: DynamicValue,
    #[prost(bytes = "vec", tag = "5")]
    pub private: Vec<u8>,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub identity: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct PlanResponse {
    #[prost(message, required, tag = "1")]
    pub planned: DynamicValue,
    #[prost(message, repeated, tag = "2")]
    pub requires_replace: Vec<AttributePath>,
    #[prost(bytes = "vec", tag = "3")]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = "4")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bool, tag = "5")]
    pub legacy_type_system: bool,
    #[prost(bytes = "vec", optional, tag = "7")]
    pub identity: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct AttributePath {
    #[prost(message, repeated, tag = "1")]
    pub steps: Vec<PathStep>,
}

/// One of the three is set.
#[derive(Message)]
pub(super) struct PathStep {
    #[prost(string, optional, tag = "1")]
    pub attribute: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub key: Option<String>,
    #[prost(int64, optional, tag = "3")]
    pub index: Option<i64>,
}

#[derive(Message)]
pub(super) struct ApplyRequest {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, required, tag = "2")]
    pub prior: DynamicValue,
    #[prost(message, required, tag = "3")]
    pub planned: DynamicValue,
    #[prost(message, required, tag = "4")]
    pub config: DynamicValue,
    #[prost(bytes = "vec", tag = "5")]
    pub private: Vec<u8>,
    #[prost(bytes = "vec", optional, tag = "7")]
    pub identity: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct ApplyResponse {
    #[prost(message, required, tag = "1")]
    pub state: DynamicValue,
    #[prost(bytes = "vec", tag = "2")]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = "3")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bool, tag = "4")]
    pub legacy_type_system: bool,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub identity: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct ImportRequest {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(string, tag = "2")]
    pub id: String,
}

#[derive(Message)]
pub(super) struct ImportResponse {
    #[prost(message, repeated, tag = "1")]
    pub resources: Vec<ImportedResource>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub(super) struct ImportedResource {
    #[prost(message, required, tag = "2")]
    pub state: DynamicValue,
    #[prost(bytes = "vec", tag = "3")]
    pub private: Vec<u8>,
    #[prost(bytes = "vec", optional, tag = "4")]
    pub identity: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct Schema {
    #[prost(int64, tag = "1")]
    pub version: i64,
    #[prost(message, required, tag = "2")]
    pub block: Block,
}

#[derive(Message)]
pub(super) struct Block {
    #[prost(message, repeated, tag = "2")]
    pub attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = "3")]
    pub blocks: Vec<NestedBlock>,
}

#[derive(Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    /// As JSON. It is empty for an attribute with attributes of its own.
    #[prost(string, tag = "2")]
    pub r#type: String,
    #[prost(bool, tag = "4")]
    pub required: bool,
    #[prost(bool, tag = "5")]
    pub optional: bool,
    #[prost(bool, tag = "6")]
    pub computed: bool,
}

#[derive(Message)]
pub(super) struct NestedBlock {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, required, tag = "2")]
    pub block: Block,
    #[prost(enumeration = "Nesting", tag = "3")]
    pub nesting: i32,
    #[prost(uint64, tag = "4")]
    pub min_items: u64,
    /// 0 is no limit.
    #[prost(uint64, tag = "5")]
    pub max_items: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
#[repr(i32)]
pub(super) enum Nesting {
    /// Also the modes that the legacy SDK does not have.
    Other = 0,
    Single = 1,
    List = 2,
    Set = 3,
}
