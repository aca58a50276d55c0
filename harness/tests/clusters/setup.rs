//! A sandbox that is set up for one back end, and runs that can be held in mid-scenario.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Output};

use rustix::process::Signal;

use crate::docker;
use crate::existing::{Client, ExistingCluster};
use crate::support::{Ran, Sandbox, fixture, signal, wait_for};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Local,
    Kubeconfig,
    K3sStandIn,
    KindStandIn,
}

impl Backend {
    pub fn needs_docker(self) -> bool {
        matches!(self, Self::K3sStandIn | Self::KindStandIn)
    }
}

pub fn scenario(name: &str) -> String {
    fixture(&format!("clusters/scenarios/{name}"))
}

/// The quickest scenario that passes.
pub const QUICK: &str = "steps:\n  - apply: |\n      resource \"kubernetes_config_map_v1\" \"it\" {\n        metadata { name = \"quick\" }\n      }\n";

/// A program in the tool cache, which a run fills if need be.
pub fn cached(entry: &str) -> PathBuf {
    let root =
        std::env::var_os("TFCONFORM_CACHE").map_or_else(|| dirs::cache_dir().unwrap().join("tfconform"), Into::into);
    let path = root.join(rattler_conda_types::Subdir::current().unwrap().as_str()).join(entry);
    if !path.exists() {
        let sandbox = Sandbox::new();
        sandbox.write("quick.yaml", QUICK);
        sandbox.run(&["run", "--check=core", "quick.yaml"]).assert_exit(0);
    }
    path
}

pub struct Setup {
    pub backend: Backend,
    pub sandbox: Sandbox,
    pub options: Vec<String>,
    /// The cluster of [`Backend::Kubeconfig`].
    pub existing: Option<ExistingCluster>,
}

impl Setup {
    pub fn new(backend: Backend) -> Self {
        let existing = (backend == Backend::Kubeconfig).then(ExistingCluster::start);
        let mut setup = match (&existing, backend) {
            (Some(existing), _) => Self::on(&existing.client),
            (_, Backend::K3sStandIn) => Self::with(backend, &["--cluster", "k3s", "--image", &docker::stand_in()]),
            (_, Backend::KindStandIn) => Self::with(backend, &["--cluster", "kind", "--image", &docker::stand_in()]),
            _ => Self::with(backend, &["--cluster", "local"]),
        };
        setup.existing = existing;
        setup
    }

    /// For one more user of a cluster that exists.
    pub fn on(client: &Client) -> Self {
        Self::with(Backend::Kubeconfig, &["--cluster", &format!("kubeconfig:{}", client.kubeconfig.display())])
    }

    pub fn with(backend: Backend, options: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("quick.yaml", QUICK);
        if backend == Backend::KindStandIn {
            sandbox.script("bin/kind", include_str!("stand-ins/kind.sh"));
        }
        // The real engine, by way of a script that notes the run's id, after which its containers are named.
        let (engine, runs) = (cached("opentofu-1.11.5/tofu"), sandbox.write("runs", ""));
        let noting = format!("[ \"$1\" = version ] && echo \"$TFCONFORM_RUN\" >>{runs:?}");
        sandbox.script("engine", &format!("#!/bin/sh\n{noting}\nexec {engine:?} \"$@\"\n"));
        let options = options.iter().chain(&["--engine", "./engine", "--jobs", "1"]).map(ToString::to_string).collect();
        Self { backend, sandbox, options, existing: None }
    }

    pub fn client(&self) -> &Client {
        &self.existing.as_ref().unwrap().client
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(&["run", "--check=core"]);
        let path = format!("{}:{}", self.sandbox.path("bin").display(), std::env::var("PATH").unwrap());
        command.args(arguments).args(&self.options).env("PATH", path);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.sandbox.read(self.command(arguments).output().unwrap())
    }

    /// Starts a run of the `earlier` scenarios and of `held`, and returns once that has come to its `# GATE`.
    pub fn hold(&self, earlier: &[&str], held: &str) -> Held<'_> {
        let (reached, open) = (self.sandbox.path("reached"), self.sandbox.path("open"));
        let wait = format!("touch {reached:?}; until [ -e {open:?} ]; do sleep 0.1; done");
        let hcl = format!(
            "resource \"terraform_data\" \"gate\" {{\n provisioner \"local-exec\" {{ command = {wait:?} }}\n}}"
        );
        let text = fs::read_to_string(scenario(held)).unwrap().replace("fixtures/", &scenario("fixtures/"));
        let text = text.replace("# GATE", &hcl.replace('\n', "\n      "));
        self.sandbox.write("then-held.yaml", text);
        let log = File::create(self.sandbox.path("log")).unwrap();
        let mut command = self.command(&[earlier, &["then-held.yaml"]].concat());
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let mut held = Held { sandbox: &self.sandbox, child };
        wait_for("the gate", || reached.exists() || held.child.try_wait().unwrap().is_some());
        assert!(reached.exists(), "{}", held.end().text);
        held
    }

    /// The containers and networks of this setup's runs.
    pub fn in_docker(&self) -> Vec<String> {
        let runs = fs::read_to_string(self.sandbox.path("runs")).unwrap();
        runs.lines().flat_map(|id| docker::named(&format!("tfconform-{}-", &id[..6]))).collect()
    }

    /// The kubeconfig that `--keep` printed.
    pub fn kept(ran: &Ran) -> Option<Client> {
        let (path, _) = ran.text.split_once("--kubeconfig '")?.1.split_once('\'')?;
        Some(Client::new(path.into()))
    }

    pub fn assert_nothing_is_left(&self) {
        self.sandbox.assert_nothing_is_left();
        if self.backend.needs_docker() {
            assert_eq!(self.in_docker(), [""; 0]);
        }
        if let Some(existing) = &self.existing {
            assert_eq!(existing.client.inventory(), existing.at_first);
        }
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        let _ = self.sandbox.command(&["clean", "--kept"]).output();
    }
}

/// A run that waits at the gate.
pub struct Held<'a> {
    sandbox: &'a Sandbox,
    child: Child,
}

impl Held<'_> {
    pub fn release(mut self) -> Ran {
        self.sandbox.write("open", "");
        self.end()
    }

    pub fn signal(mut self, which: Signal) -> Ran {
        signal(self.child.id().try_into().unwrap(), which);
        self.end()
    }

    pub fn end(&mut self) -> Ran {
        let status = self.child.wait().unwrap();
        self.sandbox.read(Output { status, stdout: fs::read(self.sandbox.path("log")).unwrap(), stderr: Vec::new() })
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
