//! What the stand-in answers, and whether a Service's pods could answer at all.

use bytes::Bytes;
use http::uri::Authority;
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tfconform_core::add_ons::order::service_at;
use tfconform_core::error::Fault;
use tfconform_core::object::{ObjectId, is_being_deleted, items, plain, readiness};

use super::{Serving, Shared};
use crate::cluster::api::{Api, JSON};
use crate::sync::lock;

/// A review has an object twice, and a conversion a whole list.
const LARGEST_BODY: usize = 64 << 20;

impl Shared {
    pub(super) async fn answer(
        &self,
        target: &Authority,
        request: http::Request<Incoming>,
    ) -> http::Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let body = Limited::new(body, LARGEST_BODY).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        if let Some(reason) = self.obstacle(target).await {
            let mut refusals = lock(&self.refusals);
            refusals.count += 1;
            refusals.reason.clone_from(&reason);
            return response(StatusCode::SERVICE_UNAVAILABLE, &status(StatusCode::SERVICE_UNAVAILABLE, &reason));
        }
        match reply_to(head.uri.path(), &serde_json::from_slice(&body).unwrap_or_default()) {
            Some(reply) => response(StatusCode::OK, &reply),
            None => response(StatusCode::NOT_FOUND, &status(StatusCode::NOT_FOUND, "the stand-in serves no kind")),
        }
    }

    /// Why a call gets no answer. The API server asks for an API by its address, once it has seen a ready pod itself.
    async fn obstacle(&self, target: &Authority) -> Option<String> {
        let serving = lock(&self.serving).clone();
        match (serving, service_at(target.host())) {
            (Serving::Nothing, _) => Some("this cluster has no network".to_owned()),
            (Serving::AllBut(withheld), Some(service)) if withheld == service => Some(without_a_pod(&service)),
            (Serving::OnceReady { early }, Some(service)) if !early.contains(&service) => {
                let looked = why_unserved(self.api.get()?, &service, target.port_u16().unwrap_or(443)).await;
                looked.unwrap_or_else(|fault| Some(fault.to_string()))
            }
            _ => None,
        }
    }
}

fn without_a_pod(service: &ObjectId) -> String {
    format!("{service} has no ready pod")
}

async fn why_unserved(api: &Api, id: &ObjectId, port: u16) -> Result<Option<String>, Fault> {
    let namespace = format!("/api/v1/namespaces/{}", id.namespace);
    let Some(service) = api.get(&format!("{namespace}/services/{}", id.name)).await? else {
        return Ok(Some(format!("{id} does not exist")));
    };
    // Without a selector it leads to something outside the cluster.
    let Some(selector) = service["spec"]["selector"].as_object() else { return Ok(None) };
    if !items(&service, "/spec/ports").iter().any(|it| it["port"] == port) {
        return Ok(Some(format!("{id} has no port {port}")));
    }
    let labels: Vec<_> = selector.iter().map(|(key, value)| format!("{key}={}", plain(value))).collect();
    let labels = labels.join(",");
    let url = format!("{namespace}/pods?labelSelector={}", utf8_percent_encode(&labels, NON_ALPHANUMERIC));
    let pods = api.get(&url).await?.unwrap_or_default();
    let is_ready = |pod: &Value| readiness::has_condition(pod, "Ready", "True") && !is_being_deleted(pod);
    Ok(if items(&pods, "/items").iter().any(is_ready) { None } else { Some(without_a_pod(id)) })
}

/// Admits an object as it is, converts one by its version alone, and lists no kinds for an API.
fn reply_to(path: &str, review: &Value) -> Option<Value> {
    let request = &review["request"];
    let response = match review["kind"].as_str() {
        Some("AdmissionReview") => json!({"uid": request["uid"], "allowed": true}),
        Some("ConversionReview") => {
            let mut objects = items(request, "/objects").to_vec();
            for object in objects.iter_mut().filter_map(Value::as_object_mut) {
                object.insert("apiVersion".to_owned(), request["desiredAPIVersion"].clone());
            }
            json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects})
        }
        _ => {
            let api_version = path.strip_prefix("/apis/").filter(|rest| rest.split('/').count() == 2)?;
            let kind = "APIResourceList";
            return Some(json!({"apiVersion": "v1", "kind": kind, "groupVersion": api_version, "resources": []}));
        }
    };
    Some(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
}

fn status(code: StatusCode, message: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "message": message})
}

fn response(status: StatusCode, body: &Value) -> http::Response<Full<Bytes>> {
    let mut response = http::Response::new(Full::from(body.to_string()));
    *response.status_mut() = status;
    response.headers_mut().insert(http::header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn pod(ready: &str) -> Value {
        json!({"status": {"conditions": [{"type": "Ready", "status": ready}]}})
    }

    #[rstest]
    #[case(443, json!([pod("False"), pod("True")]), None)]
    #[case(443, json!([pod("False")]), Some("Service/n/gate has no ready pod"))]
    #[case(8443, json!([pod("True")]), Some("Service/n/gate has no port 8443"))]
    #[tokio::test]
    async fn a_service_answers_at_its_ports_once_a_pod_is_ready(
        #[case] port: u16,
        #[case] pods: Value,
        #[case] why: Option<&str>,
    ) {
        let service = json!({"spec": {"selector": {"app": "gate"}, "ports": [{"port": 443}]}});
        let api = Api::scripted(move |_, path| {
            (200, if path.ends_with("/pods") { json!({"items": pods}) } else { service.clone() })
        });
        let id = ObjectId::in_core_group("Service", "n", "gate");
        assert_eq!(why_unserved(&api, &id, port).await.unwrap().as_deref(), why);
    }

    #[test]
    fn a_conversion_changes_only_the_version() {
        let request = json!({"uid": "1", "desiredAPIVersion": "a/v2", "objects": [{"apiVersion": "a/v1", "spec": 1}]});
        let reply = reply_to("/convert", &json!({"kind": "ConversionReview", "request": request})).unwrap();
        assert_eq!(reply["response"]["convertedObjects"], json!([{"apiVersion": "a/v2", "spec": 1}]));
    }
}
