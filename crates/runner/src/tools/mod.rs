//! Finds or fetches the programs for the engines and providers that the user names.

mod cache;
mod channel;
mod seal;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::hcl::quote;
use tfconform_core::spec::version::Version;
use tfconform_core::spec::{self, EngineSpec, Origin, ProviderName, ProviderSpec};

use crate::host::{self, Host};
pub(crate) use cache::find_program;
pub use cache::{Cache, Package};

const PROVIDER_ALTERNATIVE: &str = "give --provider registry:NAMESPACE/NAME@VERSION or a binary's path";
const ENGINE_ALTERNATIVE: &str = "install the engine and give --engine its name or path";

#[derive(Debug)]
pub struct Engine {
    /// Its name in results, such as `tofu@1.11.5`.
    pub label: String,
    pub binary: PathBuf,
}

impl Engine {
    /// The release in its label, or 0.0.0 if that names none.
    pub fn version(&self) -> semver::Version {
        let printed = self.label.split(['@', '#']).nth(1);
        printed.and_then(|it| it.parse().ok()).unwrap_or(semver::Version::new(0, 0, 0))
    }
}

#[derive(Debug)]
pub struct Provider {
    pub spec: ProviderSpec,
    /// Such as `kubernetes@3.1.0`, with `#2` after it if another binary of the run has the same name and version.
    pub label: String,
    pub binary: PathBuf,
}

pub struct Tools {
    pub cache: Cache,
    host: Arc<Host>,
}

impl Tools {
    pub fn new(cache: Cache, host: Arc<Host>) -> Self {
        Self { cache, host }
    }

    pub async fn engine(&self, spec: &EngineSpec) -> Result<Engine, Error> {
        let (name, program, version) = match spec {
            EngineSpec::Tofu(version) => ("opentofu", "tofu", version),
            EngineSpec::Terraform(version) => ("terraform", "terraform", version),
            EngineSpec::Program(program) => return self.installed_engine(program).await,
        };
        let binary = self.program(name, program, version, ENGINE_ALTERNATIVE).await?;
        Ok(Engine { label: format!("{program}@{version}"), binary })
    }

    async fn installed_engine(&self, program: &Path) -> Result<Engine, Error> {
        let found = if program.components().count() == 1 { on_path(program) } else { None };
        let binary = without_wrapper(executable(found.as_deref().unwrap_or(program))?);
        let mut command = self.host.command(&binary);
        // Without `CHECKPOINT_DISABLE`, Terraform asks its maker's server for the newest release.
        command.arg("version").envs(host::inherited()).env("CHECKPOINT_DISABLE", "1");
        let printed = self.host.run(&mut command, |_| false).await.map_err(InputError::new)?.text;
        let label = printed.lines().find_map(|line| match line.split_once(" v")? {
            ("OpenTofu", version) => Some(format!("tofu@{version}")),
            ("Terraform", version) => Some(format!("terraform@{version}")),
            _ => None,
        });
        let wrong = || InputError::new(format!("{} is neither OpenTofu nor Terraform", program.display()));
        Ok(Engine { label: label.ok_or_else(wrong)?, binary })
    }

    /// The provider's binary. `engine` installs it if it comes from a registry.
    pub async fn provider(&self, spec: &ProviderSpec, engine: &Engine) -> Result<PathBuf, Error> {
        let program = program_name(&spec.name);
        match &spec.origin {
            // The channel has no provider for Arm Linux.
            Origin::Channel if cfg!(all(target_os = "linux", target_arch = "aarch64")) => Ok(self
                .install(&spec.name.usual_source(), &program, &spec.version.to_string(), engine)
                .await?
                .join(program)),
            Origin::Channel => self.program(&program, &program, &spec.version, PROVIDER_ALTERNATIVE).await,
            Origin::Path(path) => Ok(executable(path)?),
            Origin::Registry(address) => {
                Ok(self.install(address, &program, &spec.version.to_string(), engine).await?.join(program))
            }
        }
    }

    pub async fn published(&self, name: &ProviderName) -> Result<Vec<Version>, Error> {
        let package = Package { name: &program_name(name), programs: &[], alternative: PROVIDER_ALTERNATIVE };
        Ok(self.cache.versions(&package).await?.into_iter().map(Version::Release).collect())
    }

    async fn program(&self, name: &str, program: &str, version: &Version, alternative: &str) -> Result<PathBuf, Error> {
        let Version::Release(version) = version else {
            return Err(InputError::new(format!("{name} has no published version `{version}`")).into());
        };
        Ok(self.cache.package(&Package { name, programs: &[program], alternative }, version).await?.join(program))
    }

    /// Runs the engine's `init`, with the caller's CLI configuration, since that holds mirrors and credentials.
    pub(crate) async fn install(
        &self,
        address: &str,
        program: &str,
        version: &str,
        engine: &Engine,
    ) -> Result<PathBuf, Error> {
        let entry = entry_name(engine, address, version);
        let Some((staging, ())) = self.cache.begin(&entry, async || Ok(())).await? else {
            return Ok(self.cache.entry(&entry));
        };
        let folder = staging.folder.path().join("module");
        let wanted = format!(
            "source = {}, version = {}",
            quote(address),
            quote(if version.is_empty() { ">= 0" } else { version })
        );
        host::write(
            &folder.join("main.tf"),
            format!("terraform {{\n required_providers {{\n  p = {{ {wanted} }}\n }}\n}}\n"),
        )?;
        let mut command = self.as_the_caller(engine, &folder);
        command.args(["init", "-input=false", "-no-color"]);
        let output = self.host.run(&mut command, |_| false).await?;
        if !output.status.success() {
            let cause = first_error(&output.text);
            let unknown = ["no available releases match", "does not have a provider", "was not found in any"];
            return Err(if unknown.iter().any(|words| cause.contains(words)) {
                InputError::new(format!("the registry has no {address} {version}: {cause}")).into()
            } else {
                Fault::Download { what: format!("{address} {version}"), cause }.into()
            });
        }
        // Terraform 1.15 passes over a provider that `dev_overrides` names, and succeeds.
        if !folder.join(".terraform/providers").exists() {
            let message =
                format!("the engine did not install {address}, since its CLI configuration has `dev_overrides` for it");
            return Err(InputError::new(message)
                .hint("set TF_CLI_CONFIG_FILE to a file without that entry, or to an empty one")
                .into());
        }
        staging.commit(&folder, &[program])?;
        Ok(self.cache.entry(&entry))
    }

    /// Has the engine put the modules that `folder` calls below `data`, which leaves the folder as it is.
    ///
    /// It returns the engine's error, after which some of them may be there all the same.
    pub async fn get(
        &self,
        engine: &Engine,
        folder: &Path,
        data: &Path,
        options: &[String],
    ) -> Result<Option<String>, Fault> {
        let mut command = self.as_the_caller(engine, folder);
        command.args(["get", "-no-color"]).args(options).env("TF_DATA_DIR", data).env("GIT_TERMINAL_PROMPT", "0");
        let output = self.host.run(&mut command, |_| false).await?;
        Ok((!output.status.success()).then(|| first_error(&output.text)))
    }

    fn as_the_caller(&self, engine: &Engine, folder: &Path) -> tokio::process::Command {
        let passed = |name: &str| {
            !name.starts_with("TF_")
                || name == "TF_CLI_CONFIG_FILE"
                || name.starts_with("TF_TOKEN_")
                || name.starts_with("TF_VAR_")
        };
        let mut command = self.host.command(&engine.binary);
        command.envs(std::env::vars_os().filter(|(name, _)| passed(&name.to_string_lossy())));
        command.env("CHECKPOINT_DISABLE", "1").current_dir(folder);
        command
    }
}

fn first_error(output: &str) -> String {
    output.split_once("Error: ").map_or(output, |(_, error)| error).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The cache's entry for a provider from a registry. The two engines have different default registries.
pub(crate) fn entry_name(engine: &Engine, address: &str, version: &str) -> String {
    let installer = engine.label.split('@').next().unwrap_or_default();
    format!("registry-{installer}-{address}-{version}").replace(['/', ' '], "+")
}

/// The actions `setup-terraform` and `setup-opentofu` rename the engine to `terraform-bin` or `tofu-bin`, and put a
/// Node.js script in its place. That script needs a variable which the engine's cleared environment lacks.
fn without_wrapper(program: PathBuf) -> PathBuf {
    let target = program.canonicalize().unwrap_or_default();
    let name = ["terraform", "tofu"].into_iter().find(|name| target.ends_with(name));
    name.and_then(|name| executable(&target.with_file_name(format!("{name}-bin"))).ok()).unwrap_or(program)
}

/// The file name by which an engine knows a provider.
pub fn program_name(name: &ProviderName) -> String {
    format!("{}{name}", spec::PROVIDER_PREFIX)
}

pub fn on_path(program: &Path) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).find_map(|folder| executable(&folder.join(program)).ok())
}

fn executable(path: &Path) -> Result<PathBuf, InputError> {
    let unusable = |error: std::io::Error| InputError::new(format!("cannot use {}: {error}", path.display()));
    let metadata = path.metadata().map_err(unusable)?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o111 == 0 {
        return Err(InputError::new(format!("{} is not an executable file", path.display())));
    }
    std::path::absolute(path).map_err(unusable)
}
