//! Keeps a provider from writing outside a project's copy, however the engine came by the path.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use prost::Message;
use rmpv::Value as Packed;
use tfconform_core::error::Fault;
use tfconform_core::hcl::normalize;

use super::messages::DynamicValue;
use super::protocol;
use crate::protobuf;

const WRITE_A_FILE: [&str; 2] = ["local_file", "local_sensitive_file"];
const FILE_NAME: &str = "filename";
/// With `dependency_update` these write to their chart's folder, as early as the plan.
const UPDATE_A_CHART: [&str; 2] = ["helm_release", "helm_template"];

/// The folder that stands for the root of the user's file system.
#[derive(Clone, Debug)]
pub(super) struct Jail(pub PathBuf);

impl Jail {
    pub fn place(&self, absolute: &Path) -> PathBuf {
        self.0.join(normalize(absolute).strip_prefix("/").unwrap_or(absolute))
    }
}

/// A call about a file outside the copy, which the provider gets with a file inside.
pub(super) struct Confined {
    pub request: Bytes,
    /// The name that the engine gave.
    name: String,
}

impl Confined {
    /// The framed answer, with the engine's own name for the file.
    pub fn answer(&self, framed: &Bytes) -> Option<Bytes> {
        with_file_names(framed, &[1], |_| self.name.clone())
    }
}

/// `None` if the call can go on as it is. The provider runs in `folder`.
pub(super) fn request(jail: &Jail, folder: &Path, method: &str, framed: &Bytes) -> Result<Option<Confined>, Fault> {
    // The fields that have the resource's values, from the earliest to the latest.
    let tags: &[u32] = match method {
        "PlanResourceChange" | "ApplyResourceChange" => &[2, 3, 4],
        "ReadResource" | "ReadDataSource" => &[2],
        _ => return Ok(None),
    };
    let unreadable = || Fault::Engine(format!("its call of {method} cannot be read"));
    let request = protocol::unframe(framed).ok_or_else(unreadable)?;
    let resource_type = protobuf::text(&request, 1);
    let writes_a_file =
        WRITE_A_FILE.contains(&&*resource_type) && matches!(method, "ApplyResourceChange" | "ReadResource");
    if !writes_a_file && !UPDATE_A_CHART.contains(&&*resource_type) {
        return Ok(None);
    }
    let outside = |name: &str| Some(normalize(&folder.join(name))).filter(|path| !path.starts_with(&jail.0));
    let mut name = None;
    for field in tags.iter().flat_map(|tag| protobuf::values(&request, *tag)) {
        let values = DynamicValue::decode(field).map_err(|_| unreadable())?.value()?;
        let text = |key: &str| values[key].as_str().unwrap_or_default();
        if values["dependency_update"] == true
            && outside(&chart_path(text("repository"), text("chart")).to_string_lossy()).is_some()
        {
            let reason =
                "`dependency_update` would write to a chart outside the module's copy; give it a relative path";
            return Err(Fault::Scenario(reason.to_owned()));
        }
        if writes_a_file && outside(text(FILE_NAME)).is_some() {
            name = Some(text(FILE_NAME).to_owned());
        }
    }
    let Some(name) = name else { return Ok(None) };
    let inside = |name: &str| outside(name).map_or_else(|| name.to_owned(), |it| jail.place(&it).display().to_string());
    Ok(Some(Confined { request: with_file_names(framed, tags, inside).ok_or_else(unreadable)?, name }))
}

/// Where Helm looks for a chart on the disk. The address of a remote one reads as a relative path.
fn chart_path(repository: &str, chart: &str) -> PathBuf {
    Path::new(repository.trim_start_matches("file://")).join(chart)
}

/// A framed message with another file name in each of the values at `tags`.
fn with_file_names(framed: &Bytes, tags: &[u32], new_name: impl Fn(&str) -> String) -> Option<Bytes> {
    let rename = |whole: &mut Packed| {
        let Packed::Map(attributes) = whole else { return };
        for (_, value) in attributes.iter_mut().filter(|(key, _)| key.as_str() == Some(FILE_NAME)) {
            if let Some(name) = value.as_str() {
                *value = new_name(name).into();
            }
        }
    };
    protocol::edited(framed, tags, rename)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;
    use crate::engine::messages::{ReadRequest, ReadResponse};

    fn read(resource_type: &str, values: Value) -> Result<Option<Confined>, Fault> {
        let call =
            ReadRequest { type_name: resource_type.into(), state: DynamicValue::of(&values), ..Default::default() };
        let framed = protocol::frame(&call.encode_to_vec()).unwrap();
        request(&Jail("/work/copy".into()), "/work/copy/repo/app".as_ref(), "ReadResource", &framed)
    }

    #[rstest]
    #[case("/home/me/a.txt", Some("/work/copy/home/me/a.txt"))]
    #[case("../../../../a.txt", Some("/work/copy/a.txt"))]
    #[case("../out/a.txt", None)]
    fn a_file_outside_is_written_inside_and_keeps_its_name(#[case] name: &str, #[case] inside: Option<&str>) {
        let Some(confined) = read("local_file", json!({FILE_NAME: name})).unwrap() else {
            return assert_eq!(inside, None);
        };
        let state = ReadRequest::decode(protocol::unframe(&confined.request).unwrap()).unwrap().state;
        assert_eq!(state.value().unwrap()[FILE_NAME].as_str(), inside);
        let answer = protocol::frame(&ReadResponse { state, ..Default::default() }.encode_to_vec()).unwrap();
        let answer = ReadResponse::decode(protocol::unframe(&confined.answer(&answer).unwrap()).unwrap()).unwrap();
        assert_eq!(answer.state.value().unwrap()[FILE_NAME], name);
    }

    #[rstest]
    #[case(json!({"chart": "/home/me/chart", "dependency_update": true}), true)]
    #[case(json!({"repository": "/home/me", "chart": "chart", "dependency_update": true}), true)]
    #[case(json!({"chart": "/home/me/chart", "dependency_update": false}), false)]
    #[case(json!({"chart": "../chart", "dependency_update": true}), false)]
    #[case(json!({"repository": "oci://example.invalid/a", "chart": "b", "dependency_update": true}), false)]
    fn a_chart_outside_is_not_updated(#[case] values: Value, #[case] is_refused: bool) {
        assert_eq!(read("helm_release", values).is_err(), is_refused);
    }
}
