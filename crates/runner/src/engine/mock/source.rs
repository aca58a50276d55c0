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

/// A provider's whole schema.
pub(super) struct Found {
    pub label: String,
    /// `None` if it is not known.
    pub version: Option<semver::Version>,
    pub protocol: u8,
    pub framed: Bytes,
}

/// From the module's own folder, the cache, the channel or the engine.
pub(super) async fn schema(mock: &Mock, tools: &Tools, host: &Host, engine: &Engine) -> Result<Found, Error> {
    if let Some(binary) = &mock.installed {
        let (protocol, framed) = ask(host, binary).await?;
        return Ok(Found { label: format!("the installed {}", mock.name), version: None, protocol, framed });
    }
    let (cache, prefix) = (&tools.cache, format!("schema-{}-", mock.name));
    let mut program = tools::program_name(&mock.name.parse()?);
    let cached = choose(mock, &cache.cached_versions(&prefix));
    // The cache's own will do, unless the lock file has another that may be published.
    let mut version = cached.clone().filter(|it| mock.locked.as_ref().is_none_or(|locked| is_release(locked, it)));
    // Nearly all of the beta provider's types are the other's.
    for name in [program.clone(), program.trim_end_matches("-beta").to_owned()] {
        if version.is_none() {
            let published = match cache.versions(&Package { name: &name, programs: &[], alternative: "" }).await {
                Err(Error::Input(_)) => Vec::new(),
                Err(_) if cached.is_some() => Vec::new(),
                other => other?,
            };
            version = choose(mock, &published);
            program = if version.is_some() { name } else { program };
        }
    }
    let version = version.or(cached);
    let ranges = Vec::from_iter(mock.ranges.iter().map(ToString::to_string)).join(", ");
    let entry = match &version {
        Some(version) => format!("{prefix}{version}"),
        None => format!("schema-{}", tools::entry_name(engine, &mock.source, &ranges)),
    };
    if let Some((staging, ())) = cache.begin(&entry, async || Ok(())).await? {
        let package = Package { name: &program, programs: &[&program], alternative: "" };
        let folder = match &version {
            Some(version) => cache.unpack_in(&staging, &package, version).await?,
            None => tools
                .install(&mock.source, &program, &ranges, engine)
                .await
                .map_err(|it| unavailable(mock, &ranges, it))?,
        };
        let (protocol, framed) = ask(host, &tools::find_program(&folder, &program)?).await?;
        let saved = staging.folder.path().join("saved");
        host::write(&saved.join(FILE), [&[protocol], &framed[..]].concat())?;
        staging.commit(&saved, &[FILE])?;
    }
    let path = cache.entry(&entry).join(FILE);
    let bytes = Bytes::from(std::fs::read(&path).map_err(Fault::file("read", &path))?);
    let label = version.as_ref().map_or_else(|| mock.source.clone(), |version| format!("{}@{version}", mock.name));
    let protocol = bytes.first().copied().unwrap_or_default();
    Ok(Found { label, version, protocol, framed: bytes.slice(bytes.len().min(1)..) })
}

fn is_release(version: &Version, release: &semver::Version) -> bool {
    *version == Version::Release(release.clone())
}

pub(super) fn is_allowed(mock: &Mock, version: &semver::Version) -> bool {
    mock.ranges.iter().all(|range| range.contains(&Version::Release(version.clone())))
}

/// Of the versions that the module allows, the lock file's, or else the newest.
fn choose(mock: &Mock, versions: &[semver::Version]) -> Option<semver::Version> {
    let is_locked = |it: &semver::Version| mock.locked.as_ref().is_some_and(|locked| is_release(locked, it));
    versions.iter().filter(|it| is_allowed(mock, it)).max_by_key(|it| (is_locked(it), *it)).cloned()
}

/// Another version's schema may lack what the module uses, or have what it must not use.
fn unavailable(mock: &Mock, ranges: &str, error: Error) -> Error {
    let Error::Fault(Fault::Download { cause, .. }) = error else { return error };
    let what = format!("{} {ranges}", mock.source);
    let what = format!("{}, whose schema the mock needs in a version that the module allows", what.trim_end());
    Fault::Download { what, cause }.into()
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

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(">= 5.0", None, Some("6.1.0"))]
    #[case("~> 5.0", None, Some("5.9.0"))]
    #[case(">= 5.0", Some("5.1.0"), Some("5.1.0"))]
    #[case("~> 5.0", Some("5.5.0"), Some("5.9.0"))]
    #[case("~> 4.0", None, None)]
    fn the_schema_is_of_a_version_that_the_module_allows(
        #[case] range: &str,
        #[case] locked: Option<&str>,
        #[case] expected: Option<&str>,
    ) {
        let ranges = vec![range.to_owned().try_into().unwrap()];
        let mock = Mock { ranges, locked: locked.map(|it| it.parse().unwrap()), ..Mock::default() };
        let published = ["5.1.0", "5.9.0", "6.1.0"].map(|it| it.parse().unwrap());
        assert_eq!(choose(&mock, &published).map(|it| it.to_string()).as_deref(), expected);
    }
}
