//! A root module with its state and its providers, in a folder of its own and with nothing of the caller's settings.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use tfconform_core::error::Fault;
use tfconform_core::hcl::{Config, quote};
use tfconform_core::modules::mock::MockValues;
use tfconform_core::modules::project::Project;
use tfconform_core::observation::{Applied, Call, Diagnostic};

use super::call_log::Exchange;
use super::clock::Clock;
use super::direct::{Direct, Peer, Plan, needs_engine};
use super::mode::Mode;
use super::plugin::StartError;
use super::providers::{Environment, Providers, ShortCuts};
use super::schema::Schemas;
use super::state::State;
use super::{answers, providers};
use crate::host;
use crate::host::{Host, Tail};
use crate::tools::{Engine, Provider};

const STATE: &str = "terraform.tfstate";

/// What plans and applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Engine,
    /// The stand-in for the engine, which ends with [`Fault::NeedsEngine`] at what it does not model.
    Protocol,
}

/// What a [`Workspace`] is made from.
pub struct WorkspaceOptions<'a> {
    pub engine: &'a Engine,
    pub driver: Driver,
    /// Gives the kubeconfig for a provider's name, or for the engine itself with the empty name.
    pub kubeconfig: &'a dyn Fn(&str) -> String,
    /// The address of each provider, by name.
    pub sources: BTreeMap<String, String>,
    pub schemas: &'a Schemas,
    pub short_cuts: ShortCuts,
}

pub struct Workspace {
    pub(super) host: Arc<Host>,
    pub(super) engine: PathBuf,
    pub(super) environment: Environment,
    pub(super) providers: Providers,
    /// The stand-in, if it takes the place of the engine, and its saved plans.
    direct: Option<Direct>,
    plans: BTreeMap<String, Plan>,
    /// The `provider` blocks that the running providers have seen.
    settings: String,
    /// The calls of modules that the engine has last been told of.
    pub(super) calls: Vec<String>,
    pub(super) log: Tail,
    /// The diagnostics that the engine put into words by itself.
    pub(super) engine_said: Vec<Diagnostic>,
    /// What the providers applied, and called gone, in the last `apply`.
    pub(super) applied: Vec<Exchange>,
    /// Whether the configuration and the state are still those of that apply.
    is_as_applied: bool,
    /// Whether the next apply counts as a part of that one.
    continues_apply: bool,
    /// What the providers were asked to plan, and which states they moved, in the last command.
    pub(super) planned: Vec<Exchange>,
    /// The same for the first plan of the present configuration.
    first_planned: Vec<Exchange>,
    /// Whether nested fields are written as blocks or as attributes, whichever the providers take.
    pub takes_any_syntax: bool,
    /// The present configuration, if that has changed how it is written.
    pub rewritten: Option<Config>,
    pub clock: Clock,
    pub(super) mock_log: super::mock::SharedLog,
    pub(super) state_file: PathBuf,
    pub activity: super::activity::SharedActivity,
    /// The folder of all its files, and that in which the engine runs.
    pub(super) root: PathBuf,
    pub(super) module: PathBuf,
    pub(super) project: Option<Arc<Project>>,
    _folders: [TempDir; 2],
}

/// A plan on disk.
#[derive(Clone, Debug)]
pub struct SavedPlan(pub(super) String);

impl Workspace {
    pub fn new(host: &Arc<Host>, options: WorkspaceOptions<'_>) -> Result<Self, Fault> {
        let (folder, sockets) = (host.folder("scenario-")?, host.socket_folder()?);
        let root = folder.path();
        let module = root.join("module");
        for name in options.sources.keys().map(String::as_str).chain([""]) {
            host::write(&providers::kubeconfig_path(root, name), (options.kubeconfig)(name))?;
        }
        host::write(&root.join("engine.tfrc"), "")?;
        host::write(&module.join("main.tf"), "")?;
        host::write(&root.join("home/.keep"), "")?;
        let mut environment: Environment = host::inherited().collect();
        let paths = [
            ("HOME", root.join("home")),
            ("TF_CLI_CONFIG_FILE", root.join("engine.tfrc")),
            ("TMPDIR", sockets.path().into()),
        ];
        environment.extend(paths.map(|(name, path)| (name.into(), path.into())));
        environment.extend(providers::kubeconfig_variables(root, ""));
        let mut flags = vec![("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1")];
        if options.short_cuts.types.is_some() {
            flags.push(("TF_LOG_SDK", "error"));
            match options.driver {
                Driver::Engine => flags.push(("GOGC", "400")),
                // This provider serves many batches, so a larger heap repays the cost of growing it.
                Driver::Protocol => flags.extend([("GOGC", "1200"), ("GOMEMLIMIT", "512MiB")]),
            }
        }
        environment.extend(flags.into_iter().map(|(name, value)| (name.into(), value.into())));
        let mut providers = Providers::new(host, root, options.sources, options.schemas, options.short_cuts)?;
        providers.parks = options.driver == Driver::Protocol;
        Ok(Self {
            host: host.clone(),
            engine: options.engine.binary.clone(),
            environment,
            providers,
            direct: (options.driver == Driver::Protocol).then(|| Direct::new(options.engine.version())),
            plans: BTreeMap::new(),
            settings: String::new(),
            calls: Vec::new(),
            log: Tail::default(),
            engine_said: Vec::new(),
            applied: Vec::new(),
            is_as_applied: false,
            continues_apply: false,
            planned: Vec::new(),
            first_planned: Vec::new(),
            takes_any_syntax: false,
            rewritten: None,
            clock: Clock::default(),
            mock_log: Arc::default(),
            state_file: module.join(STATE),
            activity: Arc::default(),
            root: root.to_owned(),
            module,
            project: None,
            _folders: [folder, sockets],
        })
    }

    /// Makes it ready for another scenario, and keeps its providers running. Only the stand-in's workspace can be.
    pub fn emptied(mut self, engine: &Engine) -> Option<Self> {
        *self.direct.as_mut()? = Direct::new(engine.version());
        self.providers.take_logs().ok()?;
        self.providers.forget_configs();
        (self.plans, self.applied) = Default::default();
        Some(self)
    }

    /// Whether the real engine runs its commands.
    pub fn has_engine(&self) -> bool {
        self.direct.is_none()
    }

    /// Sets `terraform.workspace` for a project.
    pub fn select(&mut self, name: &str) {
        self.environment.push(("TF_WORKSPACE".into(), name.into()));
    }

    pub fn mock(&mut self, schema: &Arc<super::MockSchema>, given: &MockValues) -> Result<(), Fault> {
        self.providers.mocks.push(super::mock::MockServer::start(&self.host, schema, given, &self.mock_log)?);
        Ok(())
    }

    /// Has the earlier revision's mocks answer, or the present one's.
    pub fn use_earlier_mocks(&mut self, is_earlier: bool) {
        self.providers.is_earlier = is_earlier;
    }

    /// Has the providers configured as if their blocks had no other settings.
    pub fn keep_only_settings(&mut self, names: &'static [&'static str]) {
        self.providers.kept_settings = Some(names);
    }

    pub fn substitute(&mut self, substitutes: super::Substitutes) {
        self.providers.substitutes = substitutes;
    }

    pub fn add_files(&self, files: &BTreeMap<PathBuf, Vec<u8>>) -> Result<(), Fault> {
        for (path, bytes) in files {
            let path = self.module.join(path);
            host::write(&path, bytes)?;
            // A provisioner may run a script by its path.
            if bytes.starts_with(b"#!") {
                let mode = std::os::unix::fs::PermissionsExt::from_mode(0o700);
                fs::set_permissions(&path, mode).map_err(Fault::file("write", &path))?;
            }
        }
        Ok(())
    }

    pub fn use_providers(&mut self, providers: &[Arc<Provider>]) {
        let has_changed = self.providers.choose(providers);
        // Another provider has another schema, so it is sent other values for the same configuration.
        if has_changed {
            self.is_as_applied = false;
            self.first_planned.clear();
        }
    }

    /// Keeps providers running while others are in use.
    pub fn park_providers(&mut self) {
        self.providers.parks = true;
    }

    /// Gives a provider more processes when it is slow.
    pub fn spread_calls(&mut self) {
        self.providers.spreads_calls = true;
    }

    /// A running provider remembers which kinds the cluster serves.
    pub fn restart_providers(&mut self) {
        self.providers.stop();
    }

    pub async fn configure(&mut self, config: &Config) -> Result<(), Fault> {
        self.is_as_applied = false;
        self.first_planned.clear();
        self.rewritten = None;
        if self.takes_any_syntax {
            let schemas = self.providers.schemas(&self.environment, &self.module).await;
            let rewritten = config.in_syntax(|r#type| schemas.iter().find_map(|schema| schema.forms(r#type)));
            if rewritten != *config {
                self.rewritten = Some(rewritten);
            }
        }
        let config = &self.rewritten.as_ref().unwrap_or(config).clone();
        if let Some(direct) = &mut self.direct {
            return direct.configure(config);
        }
        if let Some(project) = self.project.clone() {
            return self.configure_project(&project, config).await;
        }
        host::write(&self.module.join("main.tf"), config.for_engine(&self.providers.sources))?;
        if std::mem::replace(&mut self.settings, config.provider_settings()) != self.settings {
            self.providers.stop();
        }
        // The copies stay where they are, so the engine has to look for them only when the calls change.
        if config.has_modules() && std::mem::replace(&mut self.calls, config.module_calls()) != self.calls {
            self.text(&["get", "-no-color"]).await.map(drop)
        } else {
            Ok(())
        }
    }

    pub async fn plan(&mut self, name: &str, mode: &Mode) -> Result<(Call, SavedPlan), Fault> {
        let saved = SavedPlan(format!("{}/{name}.plan", self.root.display()));
        let Some((direct, peer)) = self.direct().await? else {
            let mut call = self.engine_plan(&saved, mode).await?;
            call.has_moved = self.planned.iter().any(|exchange| matches!(exchange, Exchange::Moved));
            if call.succeeded() && !call.changes.is_empty() {
                let applied = if self.is_as_applied { self.applied_values()? } else { Vec::new() };
                call.unsettled = answers::unsettled(&self.planned, &self.state()?, &applied, &self.first_planned)?;
            }
            if self.first_planned.is_empty() {
                self.first_planned.clone_from(&self.planned);
            }
            return Ok((call, saved));
        };
        let (call, plan) = direct.plan(peer, mode).await?;
        direct.keep_reads(&plan);
        self.plans.insert(saved.0.clone(), plan);
        Ok((self.with_crash(call).await?, saved))
    }

    pub async fn apply(&mut self, saved: &SavedPlan) -> Result<Call, Fault> {
        (self.applied, self.is_as_applied) = (Vec::new(), true);
        let plan = self.plans.remove(&saved.0).unwrap_or_default();
        let Some((direct, peer)) = self.direct().await? else { return self.engine_apply(saved).await };
        let call = direct.apply(peer, &plan).await?;
        self.with_crash(call).await
    }

    /// Has the next [`Self::apply_at_once`] count as a part of the last apply.
    pub fn continue_apply(&mut self) {
        self.continues_apply = true;
    }

    /// Plans and applies in one command.
    pub async fn apply_at_once(&mut self, mode: &Mode) -> Result<Applied, Fault> {
        if !self.continues_apply {
            self.applied.clear();
        }
        self.continues_apply = false;
        self.is_as_applied = true;
        let Some((direct, peer)) = self.direct().await? else { return self.engine_apply_at_once(mode).await };
        let (call, plan) = direct.plan(peer, mode).await?;
        let mut applied = Applied { plan: self.with_crash(call).await?, apply: None };
        if applied.succeeded()
            && let Some((direct, peer)) = self.direct().await?
        {
            let call = direct.apply(peer, &plan).await?;
            applied.apply = Some(self.with_crash(call).await?);
        }
        Ok(applied)
    }

    /// Reads the values of a saved plan into the call that made it.
    pub async fn show(&mut self, saved: &SavedPlan, call: &mut Call) -> Result<(), Fault> {
        let Some(plan) = self.plans.get(&saved.0) else { return self.engine_show(saved, call).await };
        call.values = plan.values();
        Ok(())
    }

    /// The stand-in with its provider, started and configured. `None` if the real engine runs the commands.
    async fn direct(&mut self) -> Result<Option<(&mut Direct, Peer<'_>)>, Fault> {
        let Some(direct) = &mut self.direct else { return Ok(None) };
        self.providers.attach(&self.environment, &self.module).await.map_err(|error| match error {
            StartError::Provider(cause) => needs_engine(&cause),
            StartError::Harness(fault) => fault,
        })?;
        let peer = self.providers.only().ok_or_else(|| needs_engine("there is more than one provider"))?;
        direct.prepare(peer).await?;
        Ok(Some((direct, peer)))
    }

    /// Adds to a call of the stand-in's how the provider died, if it did.
    async fn with_crash(&mut self, call: Call) -> Result<Call, Fault> {
        let is_connection_lost = self.take_logs()?.values().any(|log| log.is_connection_lost);
        Ok(Call { crash: self.providers.death(is_connection_lost).await?, ..call })
    }

    pub fn state(&self) -> Result<State, Fault> {
        if let Some(direct) = &self.direct {
            return Ok(direct.state().clone());
        }
        let path = &self.state_file;
        match fs::read(path) {
            Ok(bytes) if bytes.is_empty() => Ok(State::default()),
            Ok(bytes) => Ok(State::new(serde_json::from_slice(&bytes).map_err(Fault::doing("read the state"))?)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(State::default()),
            Err(error) => Err(Fault::file("read", path)(error)),
        }
    }

    /// Puts an `import` block beside the configuration for each address, with its id.
    pub fn set_imports(&mut self, imports: BTreeMap<String, String>) -> Result<(), Fault> {
        match &mut self.direct {
            Some(direct) => direct.imports = imports,
            None => {
                let block =
                    |(address, id): (_, &String)| format!("import {{\n  to = {address}\n  id = {}\n}}\n", quote(id));
                self.write_or_remove("tfconform-imports.tf", &String::from_iter(imports.iter().map(block)))?;
            }
        }
        Ok(())
    }

    /// Puts `data` blocks beside the configuration.
    pub fn set_readers(&mut self, hcl: &str) -> Result<(), Fault> {
        match &mut self.direct {
            Some(direct) => direct.set_readers(hcl),
            None => self.write_or_remove("tfconform-readers.tf", hcl),
        }
    }

    /// Gives the root module's folder a file with this text, or no such file if the text is empty.
    pub(super) fn write_or_remove(&self, name: &str, text: &str) -> Result<(), Fault> {
        let path = self.module.join(name);
        match text {
            "" if path.exists() => fs::remove_file(&path).map_err(Fault::file("remove", &path)),
            "" => Ok(()),
            text => host::write(&path, text),
        }
    }

    pub fn has_data_source(&self, name: &str) -> bool {
        self.providers.has_data_source(name)
    }

    pub fn set_state(&mut self, state: &State) -> Result<(), Fault> {
        self.is_as_applied = false;
        match &mut self.direct {
            Some(direct) => direct.set_state(state.clone()),
            None => host::write(&self.state_file, state.to_text())?,
        }
        Ok(())
    }
}
