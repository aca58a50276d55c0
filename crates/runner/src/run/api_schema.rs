//! The API server's OpenAPI documents.

use std::sync::Arc;

use http::{Method, StatusCode};
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::fields::{OpenApi, openapi};

use super::Job;
use super::testbed::Testbed;
use crate::cluster::api::{self, JSON};
use crate::sync::lock;

impl Testbed<'_> {
    /// `None` if the server has not published it, as for a definition that is only moments old.
    pub(super) async fn api_schema(&self, job: &Job, api_version: &str) -> Result<Option<Arc<OpenApi>>, Fault> {
        let known = &self.context.api_schemas;
        let key = (job.target.cluster_config.label.clone(), api_version.to_owned());
        if let Some(schema) = lock(known).get(&key) {
            return Ok(Some(schema.clone()));
        }
        let url = openapi::url_of(api_version);
        let response = self.cluster.api.exchange(api::request(Method::GET, &url, JSON, &Value::Null)?).await?;
        let schema: Arc<OpenApi> = match response.status() {
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::OK => serde_json::from_slice(response.body()).map_err(Fault::doing("read the API's schema"))?,
            status => return Err(Fault::Cluster(format!("it answered {status} to {url}"))),
        };
        if schema.is_built_in() {
            lock(known).insert(key, schema.clone());
        }
        Ok(Some(schema))
    }
}
