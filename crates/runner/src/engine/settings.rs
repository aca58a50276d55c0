//! Takes a module's own connection out of the calls that configure a provider, however the engine came by it.
//!
//! The provider then falls back on its environment, which leads to the proxy.

use bytes::Bytes;
use prost::Message;
use prost::encoding::message;
use rmpv::Value as Packed;

use super::messages::DynamicValue;
use super::protocol;
use crate::protobuf;

/// The framed request with each other setting left out. `None` if it cannot be read, and so must not be passed on.
pub(super) fn with_only(kept: &[&str], method: &str, framed: &Bytes) -> Option<Bytes> {
    let tag = match method {
        "PrepareProviderConfig" | "ValidateProviderConfig" => 1,
        "Configure" | "ConfigureProvider" => 2,
        _ => return Some(framed.clone()),
    };
    let request = protocol::unframe(framed)?;
    let config = DynamicValue::decode(protobuf::values(&request, tag).next()?).ok()?;
    let Packed::Map(mut settings) = rmpv::decode::read_value(&mut &config.msgpack[..]).ok()? else { return None };
    for (_, value) in settings.iter_mut().filter(|(name, _)| !name.as_str().is_some_and(|it| kept.contains(&it))) {
        // No blocks are an empty list, and not null.
        *value = if value.is_array() { Packed::Array(Vec::new()) } else { Packed::Nil };
    }
    let others = protobuf::fields(request)?.into_iter().filter(|field| field.tag != tag);
    let mut changed = Vec::from_iter(others.flat_map(|field| field.whole));
    message::encode(tag, &DynamicValue::packed(&Packed::Map(settings))?, &mut changed);
    protocol::frame(&changed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::messages::ConfigRequest;

    #[test]
    fn only_the_kept_settings_reach_the_provider() {
        let settings = json!({"host": "live", "exec": [{"command": "a"}], "kubernetes": {"host": "live"}, "qps": 9});
        let request =
            ConfigRequest { subject: "1.11.5".into(), config: DynamicValue::of(&settings), ..Default::default() };
        let changed = with_only(&["qps"], "Configure", &protocol::frame(&request.encode_to_vec()).unwrap()).unwrap();
        let changed = ConfigRequest::decode(protocol::unframe(&changed).unwrap()).unwrap();
        assert_eq!(changed.config.value().unwrap(), json!({"host": null, "exec": [], "kubernetes": null, "qps": 9}));
        assert_eq!(changed.subject, "1.11.5");
        assert_eq!(with_only(&[], "Configure", &protocol::frame(b"\xff").unwrap()), None);
    }
}
