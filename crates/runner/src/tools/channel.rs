//! A conda channel: which builds it has, and their bytes.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;
use std::time::Duration;

use rattler_conda_types::{ChannelConfig, Subdir};
use ring::digest;
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use tfconform_core::error::{Fault, causes};
use tfconform_core::event::{Event, Events};
use tfconform_core::input::yaml::Document;

const DEFAULT_CHANNEL: &str = "conda-forge";
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
/// The index has a million builds. Only packages whose names start like these are kept.
const WANTED: [&str; 4] = ["terraform", "opentofu", "kubernetes-", "etcd-"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Build {
    /// `NAME-VERSION-BUILD.conda`, or `.tar.bz2`.
    #[serde(default)]
    pub file: String,
    #[serde(default)]
    pub sha256: String,
    #[serde(default)]
    pub build_number: u64,
    /// The platform that it is for. Empty for this machine's own.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subdir: String,
}

impl Build {
    /// Its version, if it is a build of `package`.
    pub fn version_of(&self, package: &str) -> Option<semver::Version> {
        let (rest, _) = self.file.rsplit_once('-')?;
        let (name, version) = rest.rsplit_once('-')?;
        (name == package).then(|| version.parse().ok())?
    }
}

pub(super) struct Channel {
    /// A name or an address, which may hold a password.
    name: String,
    pub platform: &'static str,
}

impl Channel {
    pub fn from_environment() -> Self {
        let name = std::env::var("TFCONFORM_CHANNEL").ok().filter(|name| !name.is_empty());
        let platform = Subdir::current().map_or("unknown", Subdir::as_str);
        Self { name: name.unwrap_or_else(|| DEFAULT_CHANNEL.to_owned()), platform }
    }

    /// The platforms whose builds run here, its own first. The channel has etcd and the providers only for Intel Macs,
    /// which the others run through Rosetta.
    pub fn platforms(&self) -> Vec<&'static str> {
        if self.platform == "osx-arm64" { vec![self.platform, "osx-64"] } else { vec![self.platform] }
    }

    /// Of the builds of one version, the one to take.
    pub fn best<'a>(&self, builds: impl Iterator<Item = &'a Build>) -> Option<&'a Build> {
        let is_native = |build: &Build| build.subdir.is_empty() || build.subdir == self.platform;
        builds.max_by_key(|build| (is_native(build), build.build_number, build.file.ends_with(".conda")))
    }

    /// The channel's name in messages, which never shows an address.
    pub fn label(&self) -> &'static str {
        if self.name == DEFAULT_CHANNEL { DEFAULT_CHANNEL } else { "the channel in TFCONFORM_CHANNEL" }
    }

    /// The cache's entry for its index, since one channel's file names mean nothing on another.
    pub fn index_entry(&self) -> String {
        match self.name.as_str() {
            DEFAULT_CHANNEL => "index.json".to_owned(),
            other => {
                format!("index-{}.json", hex::encode(&digest::digest(&digest::SHA256, other.as_bytes()).as_ref()[..6]))
            }
        }
    }

    /// The pinned builds for this platform. A build's file name holds a hash, so any other has to be looked up in the index.
    pub fn pinned(&self) -> Vec<Build> {
        pins().remove(self.platform).unwrap_or_default()
    }

    /// Downloads one of the channel's files, and returns its SHA-256. `None` if there is no such file.
    pub async fn download(
        &self,
        subdir: &str,
        file: &str,
        to: &Path,
        events: &Events,
    ) -> Result<Option<String>, Fault> {
        let failed = |error: &dyn std::error::Error| Fault::Download { what: file.to_owned(), cause: causes(error) };
        let channel =
            rattler_conda_types::Channel::from_str(&self.name, &ChannelConfig::default_with_root_dir("/".into()));
        let platform = self.platforms().into_iter().find(|it| *it == subdir).unwrap_or(self.platform);
        let url = format!("{}{platform}/{file}", channel.map_err(|error| failed(&error))?.base_url);
        // The client trusts the system's root certificates, which a mirror or a proxy may need.
        let client = reqwest::Client::builder().connect_timeout(SILENCE_LIMIT).read_timeout(SILENCE_LIMIT).build();
        let response = client.map_err(|error| failed(&error))?.get(url).send().await;
        // A mirror's address may hold a password.
        let failed = |error: reqwest::Error| failed(&error.without_url());
        let mut response = match response.map_err(failed)? {
            response if response.status() == http::StatusCode::NOT_FOUND => return Ok(None),
            response => response.error_for_status().map_err(failed)?,
        };

        let mut out = File::create(to).map_err(Fault::file("write", to))?;
        // ring hashes in assembly, so it is as quick in the unoptimised build of a user's `cargo test`.
        let mut hash = digest::Context::new(&digest::SHA256);
        let total = response.content_length();
        let mut done = 0;
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            out.write_all(&chunk).map_err(Fault::file("write", to))?;
            hash.update(&chunk);
            done += chunk.len() as u64;
            events.send(Event::Downloading { what: file, done, total });
        }
        events.send(Event::Downloaded { what: file });
        Ok(Some(hex::encode(hash.finish())))
    }
}

/// The pinned builds by platform. The list is built in, and a unit test shows that it parses.
pub(super) fn pins() -> BTreeMap<String, Vec<Build>> {
    Document::new("packages.yaml", include_str!("../../data/packages.yaml")).parse().unwrap_or_default()
}

pub(super) const INDEX_FILE: &str = "repodata.json.zst";

/// Reads the wanted builds from a downloaded index, without holding the rest in memory.
pub(super) fn read_index(path: &Path) -> std::io::Result<Vec<Build>> {
    #[derive(Deserialize)]
    struct Index {
        #[serde(default, deserialize_with = "wanted")]
        packages: Vec<Build>,
        #[serde(default, deserialize_with = "wanted", rename = "packages.conda")]
        conda: Vec<Build>,
    }
    let index: Index = serde_json::from_reader(BufReader::new(zstd::Decoder::new(File::open(path)?)?))?;
    Ok([index.packages, index.conda].concat())
}

fn wanted<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Build>, D::Error> {
    struct Visitor;

    impl<'de> de::Visitor<'de> for Visitor {
        type Value = Vec<Build>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("builds by file name")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Vec<Build>, A::Error> {
            let mut builds = Vec::new();
            while let Some(file) = entries.next_key::<String>()? {
                if WANTED.iter().any(|start| file.starts_with(start)) && !file.contains('/') {
                    builds.push(Build { file, ..entries.next_value()? });
                } else {
                    entries.next_value::<IgnoredAny>()?;
                }
            }
            Ok(builds)
        }
    }

    deserializer.deserialize_map(Visitor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mac_takes_an_intel_build_only_where_it_has_none_of_its_own() {
        let mac = Channel { name: String::new(), platform: "osx-arm64" };
        let build = |subdir: &str, build_number| Build {
            file: String::new(),
            sha256: String::new(),
            build_number,
            subdir: subdir.into(),
        };
        let builds = [build("osx-64", 2), build("osx-arm64", 1)];
        assert_eq!(mac.platforms(), ["osx-arm64", "osx-64"]);
        assert_eq!([mac.best(builds.iter()), mac.best(builds[..1].iter())], [Some(&builds[1]), Some(&builds[0])]);
    }

    #[test]
    fn the_default_provider_is_pinned() {
        let pins = Channel { name: String::new(), platform: "linux-64" }.pinned();
        let versions: Vec<_> = pins.iter().filter_map(|pin| pin.version_of("terraform-provider-kubernetes")).collect();
        assert!(versions.contains(&semver::Version::new(3, 1, 0)));
        assert!(pins.iter().all(|pin| pin.sha256.len() == 64));
    }
}
