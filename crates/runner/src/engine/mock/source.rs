//! Gets a real provider's schema, once for each version. The provider is asked for nothing else.

use std::path::Path;

use bytes::Bytes;
use http_body_util::BodyExt;
use tfconform_core::error::{Error, Fault};
use tfconform_core::modules::mock::Mock;
use tfconform_core::spec::version::Version;

use crate::engine::plugin::{Plugin, StartError};
use crate::engine::plugin::{full, grpc_request};
use crate::host::Host;
use crate::tools::{Engine, Package, Tools};
use crate::{host, tools};

const FILE: &str = "schema";

/// Its label, its protocol and its framed schema: from the module's own folder, the cache, the channel or the engine.
pub(super) async fn schema(
    mock: &Mock,
    tools: &Tools,
    host: &Host,
    engine: &Engine,
) -> Result<(String, u8, Bytes), Error> {
    if let Some(binary) = &mock.installed {
        let (protocol, framed) = ask(host, binary).await?;
        return Ok((format!("the installed {}", mock.name), protocol, framed));
    }
    let fits = |version: &&semver::Version| {
        mock.ranges.iter().all(|range| range.contains(&Version::Release((*version).clone())))
    };
    let (cache, prefix) = (&tools.cache, format!("schema-{}-", mock.name));
    let (mut program, mut version) =
        (tools::program_name(&mock.name.parse()?), cache.cached_versions(&prefix).iter().rfind(fits).cloned());
    // Nearly all of the beta provider's types are the other's.
    for name in [program.clone(), program.trim_end_matches("-beta").to_owned()] {
        if version.is_none() {
            let published = match cache.versions(&Package { name: &name, programs: &[], alternative: "" }).await {
                Err(Error::Input(_)) => Vec::new(),
                other => other?,
            };
            version = published.iter().rfind(fits).or(published.last()).cloned();
            program = if version.is_some() { name } else { program };
        }
    }
    let ranges = Vec::from_iter(mock.ranges.iter().map(ToString::to_string)).join(", ");
    let entry = match &version {
        Some(version) => format!("{prefix}{version}"),
        None => format!("schema-{}", tools::entry_name(engine, &mock.source, &ranges)),
    };
    if let Some((staging, ())) = cache.begin(&entry, async || Ok(())).await? {
        let package = Package { name: &program, programs: &[&program], alternative: "" };
        let folder = match &version {
            Some(version) => cache.unpack_in(&staging, &package, version).await?,
            None => tools.install(&mock.source, &program, &ranges, engine).await?,
        };
        let (protocol, framed) = ask(host, &tools::find_program(&folder, &program)?).await?;
        let saved = staging.folder.path().join("saved");
        host::write(&saved.join(FILE), [&[protocol], &framed[..]].concat())?;
        staging.commit(&saved, &[FILE])?;
    }
    let path = cache.entry(&entry).join(FILE);
    let bytes = Bytes::from(std::fs::read(&path).map_err(Fault::file("read", &path))?);
    let label = version.map_or_else(|| mock.source.clone(), |version| format!("{}@{version}", mock.name));
    Ok((label, bytes.first().copied().unwrap_or_default(), bytes.slice(bytes.len().min(1)..)))
}

async fn ask(host: &Host, binary: &Path) -> Result<(u8, Bytes), Fault> {
    let failed = |cause: String| Fault::Io { action: format!("read the schema of {}", binary.display()), cause };
    let (folder, mut command) = (host.folder("schema-")?, host.command(binary));
    command.env("HOME", folder.path()).current_dir(folder.path()).stderr(std::process::Stdio::null());
    let plugin = Plugin::start(host, &mut command).await.map_err(|error| match error {
        StartError::Provider(cause) => failed(cause),
        StartError::Harness(fault) => fault,
    })?;
    let method =
        if plugin.protocol == 5 { "tfplugin5.Provider/GetSchema" } else { "tfplugin6.Provider/GetProviderSchema" };
    let request = grpc_request(method, &[]).ok_or_else(|| failed("no request can be made".to_owned()))?;
    let response =
        plugin.connect().await?.send_request(request.map(full)).await.map_err(|it| failed(it.to_string()))?;
    let framed = response.into_body().collect().await.map_err(|it| failed(it.to_string()))?.to_bytes();
    if framed.is_empty() { Err(failed("it gave none".to_owned())) } else { Ok((plugin.protocol, framed)) }
}
