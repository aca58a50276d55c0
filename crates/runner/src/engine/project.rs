//! Puts a project's files into a workspace, where the engine and the providers find them as the user's own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use tfconform_core::error::Fault;
use tfconform_core::hcl::{Config, Overlay};
use tfconform_core::modules::project::{INPUTS_FILE, Project};

use super::confine::Jail;
use super::workspace::Workspace;
use crate::host;

impl Workspace {
    /// Changes the files to those of `project`, as a checkout does.
    pub fn use_project(&mut self, project: &Arc<Project>) -> Result<(), Fault> {
        let last = self.project.replace(project.clone()).unwrap_or_default();
        if Arc::ptr_eq(&last, project) {
            return Ok(());
        }
        let jail = Jail(self.root.join("copy"));
        if self.providers.jail.replace(jail.clone()).is_none() {
            // The engine's own files stay outside, where neither `fileset` nor a chart takes them in.
            self.state_file = self.root.join("project.tfstate");
            self.environment.push(("TF_DATA_DIR".into(), self.root.join("data").into()));
        }
        self.module = jail.place(&project.root);
        for path in last.files.keys().filter(|path| !project.files.contains_key(*path)).map(|path| jail.place(path)) {
            // A provisioner may have removed the file, and a folder goes only if it is empty.
            let _ = fs::remove_file(&path);
            let folders = path.ancestors().skip(1).take_while(|folder| !self.module.starts_with(folder));
            folders.map_while(|folder| fs::remove_dir(folder).ok()).for_each(drop);
        }
        for (path, content) in project.files.iter().filter(|(path, it)| last.files.get(*path) != Some(it)) {
            let path = jail.place(path);
            host::write(&path, &content.bytes)?;
            let mode = PermissionsExt::from_mode(if content.is_program { 0o700 } else { 0o600 });
            fs::set_permissions(&path, mode).map_err(Fault::file("write", &path))?;
        }
        self.calls.clear();
        self.providers.stop();
        Ok(())
    }

    pub(super) async fn configure_project(&mut self, project: &Project, config: &Config) -> Result<(), Fault> {
        let none = Default::default();
        let root = project.root_module().unwrap_or(&none);
        let Overlay { inputs, blocks, overrides } = config.over(&root.changeable);
        self.write_or_remove(INPUTS_FILE, &inputs)?;
        self.write_or_remove("tfconform-step.tf", &blocks)?;
        self.write_or_remove("zzz-tfconform-step_override.tf", &overrides)?;
        if self.calls.is_empty() && !root.calls.is_empty() {
            self.calls = root.calls.keys().cloned().collect();
            self.text(&["get", "-no-color"]).await?;
        }
        Ok(())
    }

    /// The option for each command that reads or writes the state.
    pub(super) fn state_option(&self) -> Option<String> {
        self.project.as_ref().map(|_| format!("-state={}", self.state_file.display()))
    }
}
