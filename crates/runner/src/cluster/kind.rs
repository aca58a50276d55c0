//! Clusters from the `kind` program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::FutureExt;
use tfconform_core::error::{Error, Fault};
use tokio::process::Command;

use super::containers::{Image, LaunchOptions, Launcher, LogSource};
use super::spec::RequestedVersion;
use super::{ClusterOptions, Failure, Logs};
use crate::host::docker::{Docker, Mode, start_failure};
use crate::host::{self, Host};
use crate::tools::{Cache, Package, on_path};

const VERSION: semver::Version = semver::Version::new(0, 31, 0);
/// The node images of that release of kind. An image is promised to work only with the release that it came with.
const IMAGES: &[(&str, &str)] = &[
    ("1.31.14", "kindest/node:v1.31.14@sha256:6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b"),
    ("1.32.11", "kindest/node:v1.32.11@sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8"),
    ("1.33.7", "kindest/node:v1.33.7@sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040"),
    ("1.34.3", "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"),
    ("1.35.0", "kindest/node:v1.35.0@sha256:452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f"),
];

#[derive(Debug)]
pub(super) struct Kind {
    pub image: Image,
    pub docker: Mode,
    program: PathBuf,
    config: String,
}

impl Kind {
    pub async fn prepare(wanted: &RequestedVersion, options: &ClusterOptions, cache: &Cache) -> Result<Self, Error> {
        let image = Image::choose(wanted, options.image.as_ref(), IMAGES)?;
        let config = match options.kind_config.as_deref().unwrap_or(Path::new("single-node")) {
            name if name == "single-node" => include_str!("../../kind-config/single-node.yaml").to_owned(),
            name if name == "multi-node" => include_str!("../../kind-config/multi-node.yaml").to_owned(),
            path => {
                let document = crate::files::read_document(path)?;
                document.parse::<serde_json::Value>()?;
                document.text
            }
        };
        let alternative = "put `kind` on PATH, and give --image a node image of its release";
        let package = Package { name: "kubernetes-kind", programs: &["kind"], alternative };
        // The pinned images go with the pinned kind. The user's own kind goes with the user's own image.
        let program = match on_path(Path::new("kind")).filter(|_| options.image.is_some()) {
            Some(program) => program,
            None => cache.package(&package, &VERSION).await?.join("kind"),
        };
        let docker = Docker::connect().await?.mode().await?;
        Ok(Self { image, docker, program, config })
    }
}

/// kind runs the `docker` program, which needs the caller's settings to find its engine.
fn command(host: &Host, program: &Path, name: &str) -> Command {
    let for_docker = |name: &str| name.starts_with("DOCKER_") || matches!(name, "HOME" | "XDG_RUNTIME_DIR");
    let mut command = host.command(program);
    command.envs(host::inherited()).envs(std::env::vars_os().filter(|(name, _)| for_docker(&name.to_string_lossy())));
    command.env("KIND_EXPERIMENTAL_PROVIDER", "docker").env("KIND_EXPERIMENTAL_DOCKER_NETWORK", name);
    command
}

/// The `docker` program heeds contexts, and the harness does not. Nodes on another engine would never be removed.
async fn check_engine(options: &LaunchOptions<'_>) -> Result<(), Fault> {
    let docker =
        on_path(Path::new("docker")).ok_or_else(|| start_failure("kind needs the `docker` program on PATH"))?;
    let mut inspect = command(options.host, &docker, options.name);
    let output = options.host.run(inspect.args(["network", "inspect", options.name]), |_| true).await?;
    if output.status.success() {
        return Ok(());
    }
    Err(start_failure(format!(
        "the `docker` program does not use the harness's engine; set DOCKER_HOST: {}",
        output.text
    )))
}

async fn export_logs(host: Arc<Host>, program: PathBuf, name: String) -> Logs {
    let Ok(folder) = host.folder("logs-") else { return Vec::new() };
    let mut export = command(&host, &program, &name);
    // The export may fail halfway, and the logs that it did write are still useful.
    let _ = host.run(export.args(["export", "logs", "--name", &name]).arg(folder.path()), |_| false).await;
    let read = |file: walkdir::DirEntry| {
        Some((file.path().strip_prefix(folder.path()).ok()?.to_owned(), std::fs::read(file.path()).ok()?))
    };
    walkdir::WalkDir::new(folder.path()).into_iter().flatten().filter_map(read).collect()
}

impl Launcher for Kind {
    const LABEL: &str = "io.x-k8s.kind.cluster";

    fn image(&self) -> &Image {
        &self.image
    }

    async fn launch(&self, options: &LaunchOptions<'_>) -> Result<LogSource, Failure> {
        check_engine(options).await?;
        let config = options.kubeconfig.with_file_name("kind.yaml");
        host::write(&config, &self.config)?;
        let mut create = command(options.host, &self.program, options.name);
        // `--retain` keeps the nodes of a failed start until their logs are out.
        create.args(["create", "cluster", "--retain", "--name", options.name, "--image", &self.image.reference]);
        create.arg("--config").arg(&config).arg("--kubeconfig").arg(options.kubeconfig);
        let output = options.host.run(&mut create, |_| false).await?;

        let (host, program, name) = (options.host.clone(), self.program.clone(), options.name.to_owned());
        let logs: LogSource = Box::new(move || export_logs(host.clone(), program.clone(), name.clone()).boxed_local());
        if output.status.success() {
            return Ok(logs);
        }
        // Its first error line repeats a whole command, and the cause follows it.
        let cause = ["Command Output: ", "ERROR: "].iter().find_map(|mark| output.text.split_once(mark));
        // `docker run` prints the container's id before its error.
        let says_something = |line: &&str| !line.chars().all(|c| c.is_ascii_hexdigit());
        let cause: Vec<_> =
            cause.map_or(output.text.as_str(), |(_, rest)| rest).lines().filter(says_something).take(8).collect();
        let mut logs = logs().await;
        logs.push(("kind-create.log".into(), output.text.clone().into_bytes()));
        Err(Failure { fault: start_failure(format!("kind failed: {}", cause.join("\n"))), logs })
    }
}
