//! The tool cache. An entry is a folder that appears whole or not at all, so that reading needs no lock.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rattler_package_streaming::{ExtractError, read, seek};
use semver::Version;
use tempfile::TempDir;
use tfconform_core::error::{Error, Fault, InputError, causes};
use tfconform_core::event::Events;
use tokio::sync::OnceCell;

use super::channel::{Build, Channel, INDEX_FILE, pins, read_index};
use super::seal;

/// For so long one run's copy of the index tells other runs which versions there are.
const INDEX_LIFE: Duration = Duration::from_secs(6 * 60 * 60);

/// A conda package, and the programs in it that the harness runs.
pub struct Package<'a> {
    pub name: &'a str,
    /// Each is kept under this name. They run from the bare package, with no dependency and no prefix rewriting.
    /// Their place in it varies: older providers are `bin/NAME_vVERSION_x4`, and newer ones are below `plugins/`.
    pub programs: &'a [&'a str],
    /// What to do where the channel has no build.
    pub alternative: &'a str,
}

pub struct Cache {
    root: PathBuf,
    channel: Channel,
    offline: bool,
    events: Events,
    fetched_index: OnceCell<Vec<Build>>,
}

/// An entry that is being made. It holds a lock, so that no other run makes the same one.
pub(crate) struct Staging {
    pub folder: TempDir,
    entry: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn new(offline: bool, events: Events) -> Result<Self, Error> {
        let chosen = std::env::var_os("TFCONFORM_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("tfconform")));
        let root = root.ok_or_else(|| InputError::new("this user has no cache folder").hint("set TFCONFORM_CACHE"))?;
        let channel = Channel::from_environment();
        let root = std::path::absolute(&root).map_err(Fault::file("find", &root))?.join(channel.platform);
        Ok(Self { root, channel, offline, events, fetched_index: OnceCell::new() })
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.offline
    }

    /// The folder that holds the programs of a package.
    pub async fn package(&self, package: &Package<'_>, version: &Version) -> Result<PathBuf, Error> {
        let name = format!("{}-{version}", package.name);
        if let Some(staging) = self.begin(&name, async || self.build(package, version).await).await? {
            self.fill(package, staging).await?;
        }
        Ok(self.entry(&name))
    }

    /// The published versions of a package, oldest first.
    pub async fn versions(&self, package: &Package<'_>) -> Result<Vec<Version>, Error> {
        let versions = if self.offline {
            self.known_versions(package)
        } else if let Some(recent) = self.index_saved_after(SystemTime::now() - INDEX_LIFE) {
            versions_in(&recent, package)
        } else {
            versions_in(self.index(package).await?, package)
        };
        if versions.is_empty() {
            let source = if self.offline { "the cache" } else { self.channel.label() };
            let error = format!("{source} has no build of {} for {}", package.name, self.channel.platform);
            return Err(InputError::new(error).hint(package.alternative).into());
        }
        Ok(versions)
    }

    /// Those versions of a package that are known without a download, oldest first.
    pub fn known_versions(&self, package: &Package<'_>) -> Vec<Version> {
        versions_in(&[self.saved_index(), self.channel.pinned()].concat(), package)
    }

    /// The version of a package that is pinned. It is the same on every platform, also where its build is looked up.
    pub async fn default_version(&self, package: &Package<'_>) -> Result<Version, Error> {
        let pinned = versions_in(&pins().into_values().flatten().collect::<Vec<_>>(), package).pop();
        Ok(pinned.ok_or_else(|| InputError::new(format!("no version of {} is pinned", package.name)))?)
    }

    /// The versions that end the names of the entries which start with `prefix`, oldest first.
    pub(crate) fn cached_versions(&self, prefix: &str) -> Vec<Version> {
        let names = fs::read_dir(&self.root).into_iter().flatten().flatten().map(|entry| entry.file_name());
        BTreeSet::from_iter(names.filter_map(|name| name.to_str()?.strip_prefix(prefix)?.parse().ok()))
            .into_iter()
            .collect()
    }

    /// Unpacks a package that is not to be kept, and returns its folder.
    pub(crate) async fn unpack_in(
        &self,
        staging: &Staging,
        package: &Package<'_>,
        version: &Version,
    ) -> Result<PathBuf, Error> {
        Ok(self.unpack(staging, &self.build(package, version).await?).await?)
    }

    pub(crate) fn entry(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Begins an entry, unless it is there undamaged or another run makes it first. `look_up` says what goes in it.
    pub(crate) async fn begin<T>(
        &self,
        name: &str,
        look_up: impl AsyncFnOnce() -> Result<T, Error>,
    ) -> Result<Option<(Staging, T)>, Error> {
        let entry = self.entry(name);
        if seal::is_whole(&entry) {
            return Ok(None);
        }
        if self.offline && entry.exists() {
            let error = InputError::new(format!("{} in the tool cache is damaged", entry.display()));
            return Err(error.hint("run once without --offline").into());
        }
        if self.offline {
            let error = InputError::new(format!("{name} is not in the cache at {}", self.root.display()));
            return Err(error.hint("run once without --offline").into());
        }
        let found = look_up().await?;
        let staging = self.lock(name).await?;
        if seal::is_whole(&entry) {
            return Ok(None);
        }
        if entry.exists() {
            // It goes at once, so that no other run finds a part of it without its seal.
            fs::rename(&entry, staging.folder.path().join("damaged")).map_err(Fault::file("remove", &entry))?;
        }
        Ok(Some((staging, found)))
    }

    async fn lock(&self, name: &str) -> Result<Staging, Fault> {
        let (locks, prefix) = (self.root.join(".staging"), format!("{name}.part"));
        let path = locks.join(format!("{name}.lock"));
        let lock =
            fs::create_dir_all(&locks).and_then(|()| File::create(&path)).map_err(Fault::file("write", &path))?;
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::WouldBlock => tokio::time::sleep(Duration::from_millis(100)).await,
                TryLockError::Error(error) => return Err(Fault::file("lock", &path)(error)),
            }
        }
        // A killed run may have left a part of this entry.
        let _ = fs::remove_dir_all(locks.join(&prefix));
        let folder = tempfile::Builder::new().prefix(&prefix).rand_bytes(0).tempdir_in(&locks);
        Ok(Staging { folder: folder.map_err(Fault::file("write in", &locks))?, entry: self.entry(name), _lock: lock })
    }

    async fn build(&self, package: &Package<'_>, version: &Version) -> Result<Build, Error> {
        let best = |builds: &[Build]| {
            let fitting = builds.iter().filter(|build| build.version_of(package.name).as_ref() == Some(version));
            self.channel.best(fitting).cloned()
        };
        if let Some(build) = best(&self.channel.pinned()).or_else(|| best(&self.saved_index())) {
            return Ok(build);
        }
        if let Some(build) = best(self.index(package).await?) {
            return Ok(build);
        }
        let versions = self.versions(package).await?;
        let at = versions.partition_point(|other| other < version);
        let near: Vec<_> = versions.iter().skip(at.saturating_sub(3)).take(6).map(Version::to_string).collect();
        let error = InputError::new(format!("{} has no {} {version}", self.channel.label(), package.name));
        Err(error.hint(format!("the nearest are {}; or {}", near.join(", "), package.alternative)).into())
    }

    async fn fill(&self, package: &Package<'_>, (staging, build): (Staging, Build)) -> Result<(), Fault> {
        let unpacked = self.unpack(&staging, &build).await?;
        staging.commit(&unpacked, package.programs)
    }

    async fn unpack(&self, staging: &Staging, build: &Build) -> Result<PathBuf, Fault> {
        let failed = |cause: String| Fault::Download { what: build.file.clone(), cause };
        let (archive, unpacked) = (staging.folder.path().join(&build.file), staging.folder.path().join("unpacked"));
        let sha256 = self.channel.download(&build.subdir, &build.file, &archive, &self.events).await?;
        let sha256 = sha256.ok_or_else(|| failed(format!("{} has no such file", self.channel.label())))?;
        if sha256 != build.sha256 {
            return Err(failed(format!("its checksum is {sha256} and should be {}", build.sha256)));
        }
        let into = unpacked.clone();
        let unpacking = tokio::task::spawn_blocking(move || extract(&archive, &into));
        unpacking.await.map_err(Fault::doing("unpack"))?.map_err(Fault::doing(&format!("unpack {}", build.file)))?;
        Ok(unpacked)
    }

    fn saved_index(&self) -> Vec<Build> {
        fs::read(self.entry(&self.channel.index_entry()))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    fn index_saved_after(&self, time: SystemTime) -> Option<Vec<Build>> {
        let path = self.entry(&self.channel.index_entry());
        let saved = fs::metadata(&path).ok()?.modified().ok()?;
        if !(time..=SystemTime::now()).contains(&saved) {
            return None;
        }
        serde_json::from_slice(&fs::read(&path).ok()?).ok()
    }

    /// The channel's index as it is now. Parsing it is slow, so runs that want it at the same time share one fetch.
    async fn index(&self, package: &Package<'_>) -> Result<&Vec<Build>, Error> {
        let fetch = async || {
            let wanted_since = SystemTime::now();
            let staging = self.lock(&self.channel.index_entry()).await?;
            if let Some(builds) = self.index_saved_after(wanted_since) {
                return Ok(builds);
            }
            let mut builds = Vec::new();
            for platform in self.channel.platforms() {
                let path = staging.folder.path().join(INDEX_FILE);
                if self.channel.download(platform, INDEX_FILE, &path, &self.events).await?.is_none() {
                    let (channel, name) = (self.channel.label(), package.name);
                    let error =
                        format!("{channel} has no build of {name} for {platform}: it has no {platform}/{INDEX_FILE}");
                    return Err(InputError::new(error).hint(package.alternative).into());
                }
                let read = tokio::task::spawn_blocking(move || read_index(&path))
                    .await
                    .map_err(Fault::doing("read the index"))?;
                builds.extend(
                    read.map_err(|error| Fault::Download { what: INDEX_FILE.to_owned(), cause: causes(&error) })?,
                );
            }
            let saved = staging.folder.path().join("index.json");
            crate::host::write(&saved, serde_json::to_vec(&builds).map_err(Fault::doing("save the index"))?)?;
            fs::rename(&saved, &staging.entry).map_err(Fault::file("write", &staging.entry))?;
            Ok(builds)
        };
        self.fetched_index.get_or_try_init(fetch).await
    }
}

/// Unlike rattler's own `extract`, this does not hash the archive again, which is slow without optimisation.
fn extract(archive: &Path, into: &Path) -> Result<(), ExtractError> {
    let file = File::open(archive)?;
    if archive.extension().is_some_and(|extension| extension == "conda") {
        seek::stream_conda_content(file)?.unpack(into)?;
    } else {
        read::stream_tar_bz2(file).unpack(into)?;
    }
    Ok(())
}

fn versions_in(builds: &[Build], package: &Package<'_>) -> Vec<Version> {
    let versions: BTreeSet<_> = builds.iter().filter_map(|build| build.version_of(package.name)).collect();
    versions.into_iter().collect()
}

/// A program that is somewhere below a folder, perhaps with a version after its name.
pub(crate) fn find_program(folder: &Path, program: &str) -> Result<PathBuf, Fault> {
    let is_it = |file: &walkdir::DirEntry| file.file_name().to_string_lossy().split('_').next() == Some(program);
    let files = walkdir::WalkDir::new(folder).follow_links(true).into_iter().flatten();
    // A package may also hold a small script or a manual page of the same name.
    let found = files.filter(|file| file.file_type().is_file() && is_it(file));
    let found = found.max_by_key(|file| file.metadata().map_or(0, |metadata| metadata.len()));
    let lacking = || Fault::Download { what: program.to_owned(), cause: "its package does not hold it".to_owned() };
    found.map(walkdir::DirEntry::into_path).ok_or_else(lacking)
}

impl Staging {
    /// Makes the entry from the `programs` that are somewhere below `from`.
    pub fn commit(self, from: &Path, programs: &[&str]) -> Result<(), Fault> {
        let ready = self.folder.path().join("ready");
        fs::create_dir(&ready).map_err(Fault::file("create", &ready))?;
        for program in programs {
            let to = ready.join(program);
            // After a power cut, half a provider would look like one that crashes.
            let copied = fs::copy(find_program(from, program)?, &to).and_then(|_| File::open(&to)?.sync_all());
            copied.map_err(Fault::file("write", &to))?;
        }
        seal::write(&ready, programs).map_err(Fault::file("write in", &ready))?;
        fs::rename(&ready, &self.entry).map_err(Fault::file("write", &self.entry))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_mac_takes_the_pinned_version_and_not_the_newest_of_its_index() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = Cache::new(true, Events::new(|_| {})).unwrap();
        cache.root = folder.path().to_owned();
        cache.channel.platform = "osx-arm64";
        fs::write(cache.entry(&cache.channel.index_entry()), r#"[{"file": "etcd-3.6.0-0.conda"}]"#).unwrap();

        let etcd = Package { name: "etcd", programs: &[], alternative: "" };
        assert_eq!(cache.known_versions(&etcd), [Version::new(3, 6, 0)]);
        assert_eq!(cache.default_version(&etcd).await.unwrap(), Version::new(3, 4, 16));
    }
}
