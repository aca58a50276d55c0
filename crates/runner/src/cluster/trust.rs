//! Has the API server trust the stand-in for a webhook that names its own certificate authority.
//!
//! The stand-in's certificate goes before each `caBundle` that is written, and comes off each one that is read. So the
//! providers and the checks see the objects as they were written. A webhook without a bundle needs none of this.

use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::HeaderValue;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use kube::client::Body;
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::object::text;

use super::body;

const BUNDLE: &str = "caBundle";
const GROUPS: [&str; 3] =
    ["/apis/admissionregistration.k8s.io/", "/apis/apiextensions.k8s.io/", "/apis/apiregistration.k8s.io/"];

pub(super) struct Trust {
    /// The certificate in base64 without padding, so that another text in base64 can follow it.
    prefix: String,
    is_on: AtomicBool,
    has_added: AtomicBool,
}

impl Trust {
    pub fn new(certificate: &str) -> Self {
        let padded = format!("{certificate}{}", "\n".repeat(3 - certificate.len() % 3));
        Self { prefix: BASE64_STANDARD.encode(padded), is_on: false.into(), has_added: false.into() }
    }

    pub fn turn(&self, is_on: bool) {
        self.is_on.store(is_on, Ordering::SeqCst);
    }

    /// Adds the certificate to a request. Returns whether its answer may have it.
    pub fn add(&self, request: &mut http::Request<Bytes>) -> bool {
        let is_a_watch = request.uri().query().is_some_and(|query| query.split('&').any(|it| it == "watch=true"));
        let is_of_its_kinds = GROUPS.iter().any(|group| request.uri().path().starts_with(group));
        if !self.is_on.load(Ordering::SeqCst) || !is_of_its_kinds || is_a_watch {
            return false;
        }
        let is_protobuf = |request: &http::Request<Bytes>, header| {
            request.headers().get(header).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains("protobuf"))
        };
        let json = HeaderValue::from_static("application/json");
        let mut written = body::to_json(request.body());
        if self.add_below(&mut written) {
            self.has_added.store(true, Ordering::SeqCst);
            *request.body_mut() = written.to_string().into();
            request.headers_mut().remove(CONTENT_LENGTH);
            if is_protobuf(request, CONTENT_TYPE) {
                request.headers_mut().insert(CONTENT_TYPE, json.clone());
            }
        }
        let has_added = self.has_added.load(Ordering::SeqCst);
        if has_added && is_protobuf(request, ACCEPT) {
            request.headers_mut().insert(ACCEPT, json);
        }
        has_added
    }

    /// `value` is an object or any kind of patch. Returns whether it had a bundle.
    fn add_below(&self, value: &mut Value) -> bool {
        let key = if text(value, "/path").ends_with(&format!("/{BUNDLE}")) { "value" } else { BUNDLE };
        if let Some(Value::String(bundle)) = value.get_mut(key)
            && !bundle.is_empty()
        {
            bundle.insert_str(0, &self.prefix);
            return true;
        }
        let members: Vec<_> = match value {
            Value::Object(members) => members.values_mut().collect(),
            Value::Array(items) => items.iter_mut().collect(),
            _ => Vec::new(),
        };
        let mut has_one = false;
        for member in members {
            has_one |= self.add_below(member);
        }
        has_one
    }

    pub async fn remove(&self, response: http::Response<Body>) -> Result<http::Response<Body>, Fault> {
        let (mut head, body) = response.into_parts();
        let bytes = body.collect_bytes().await.map_err(Fault::doing("read the API server's answer"))?;
        let bytes = match str::from_utf8(&bytes) {
            Ok(text) => text.replace(&self.prefix, "").into(),
            Err(_) => bytes,
        };
        head.headers.remove(CONTENT_LENGTH);
        Ok(http::Response::from_parts(head, bytes.into()))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case(json!({"webhooks": [{"clientConfig": {BUNDLE: "b3du"}}]}), "/webhooks/0/clientConfig/caBundle")]
    #[case(json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "b3du"}]), "/0/value")]
    #[case(json!([{"op": "add", "path": "/webhooks/0/clientConfig", "value": {BUNDLE: "b3du"}}]), "/0/value/caBundle")]
    #[tokio::test]
    async fn a_bundle_is_stored_with_the_certificate_and_read_without(#[case] written: Value, #[case] at: &str) {
        let trust = Trust::new("ours");
        let mut request = http::Request::post(GROUPS[0]).body(Bytes::from(written.to_string())).unwrap();
        assert!(!trust.add(&mut request));
        trust.turn(true);
        assert!(trust.add(&mut request));
        let stored = BASE64_STANDARD.decode(text(&body::to_json(request.body()), at)).unwrap();
        assert_eq!(stored, b"ours\n\nown");

        let answer = trust.remove(http::Response::new(request.into_body().into())).await.unwrap();
        assert_eq!(body::to_json(&answer.into_body().collect_bytes().await.unwrap()), written);
    }
}
