//! Runs the real engine's commands in a workspace.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::hcl::Address;
use tfconform_core::observation::{Applied, Call, Diagnostic};
use tfconform_core::spec::{ProviderName, Role};

use super::call_log::CallLog;
use super::mode::Mode;
use super::output;
use super::output::Transcript;
use super::plugin::StartError;
use super::saved_plan::ShownPlan;
use super::workspace::{SavedPlan, Workspace};
use crate::host;
use crate::host::Output;
use crate::sync::lock;

impl Workspace {
    pub(super) async fn engine_plan(&mut self, saved: &SavedPlan, mode: &Mode) -> Result<Call, Fault> {
        let options = [mode.options(), vec![format!("-out={}", saved.0)]].concat();
        Ok(self.json("plan", &Vec::from_iter(options.iter().map(String::as_str)), 1).await?.into_call())
    }

    pub(super) async fn engine_apply(&mut self, plan: &SavedPlan) -> Result<Call, Fault> {
        Ok(self.json("apply", &[&plan.0], 1).await?.into_call())
    }

    pub(super) async fn engine_apply_at_once(&mut self, mode: &Mode) -> Result<Applied, Fault> {
        let options = mode.options();
        let options: Vec<_> = options.iter().map(String::as_str).chain(["-auto-approve"]).collect();
        let transcript = self.json("apply", &options, 2).await?;
        // After a plan that fails in part the engine still prints a summary, and only then the errors.
        let Transcript { plan, apply, .. } = &transcript;
        if (plan.succeeded() && apply.succeeded()) || apply.unfinished.len() + apply.finished.len() > 0 {
            return Ok(Applied { plan: transcript.plan, apply: Some(transcript.apply) });
        }
        Ok(Applied { plan: transcript.into_call(), apply: None })
    }

    pub async fn import(&mut self, to: &str, id: &str) -> Result<Call, Fault> {
        let state = self.state_option();
        let arguments =
            [&["import", "-input=false", "-no-color"], state.as_deref().as_slice(), &["--", to, id]].concat();
        let output = self.run(&arguments, |_| false).await;
        let diagnostics = output.as_ref().map(|output| output::diagnostics(&output.text, Some(to))).unwrap_or_default();
        diagnostics.iter().for_each(|diagnostic| self.log.push(&diagnostic.text()));
        let mut call = Call { diagnostics, ..Call::default() };
        call.crash = self.conclude(output, &mut [&mut call]).await?;
        Ok(call)
    }

    pub(super) async fn engine_show(&mut self, saved: &SavedPlan, plan: &mut Call) -> Result<(), Fault> {
        let shown = self.text(&["show", "-json", &saved.0]).await?;
        serde_json::from_str::<ShownPlan>(&shown).map_err(Fault::doing("read the plan"))?.fill_in(
            plan,
            &self.state()?,
            &self.applied_values()?,
        );
        Ok(())
    }

    /// The output of `providers schema -json`.
    pub async fn schemas(&mut self) -> Result<Value, Fault> {
        let json = self.text_or(&["providers", "schema", "-json"], Fault::NoSchema).await?;
        serde_json::from_str(&json).map_err(Fault::doing("read the schema"))
    }

    async fn run(&mut self, arguments: &[&str], take: impl FnMut(&str) -> bool) -> Result<Output, StartError> {
        self.log.push(&format!("$ {}", arguments.join(" ")));
        tracing::info!("engine {}", arguments.first().unwrap_or(&""));
        let attachments = self.providers.attach(&self.environment, &self.module).await?;
        let mut command = self.host.command(&self.engine);
        command.args(arguments).current_dir(&self.module).envs(self.environment.iter().cloned());
        command.env("TF_REATTACH_PROVIDERS", attachments);
        Ok(self.host.run(&mut command, take).await?)
    }

    /// Runs a command that has to succeed, and returns the JSON that it prints.
    pub(super) async fn text(&mut self, arguments: &[&str]) -> Result<String, Fault> {
        self.text_or(arguments, |cause| Fault::Engine(format!("`{}` did not succeed: {cause}", arguments[0]))).await
    }

    /// `refused` gives the fault if the engine reports an error, or a provider does not start.
    async fn text_or(&mut self, arguments: &[&str], refused: impl FnOnce(String) -> Fault) -> Result<String, Fault> {
        let mut json = String::new();
        let take = |line: &str| line.starts_with('{').then(|| json.push_str(line)).is_some();
        match self.run(arguments, take).await {
            Ok(output) if output.status.success() => Ok(json),
            Ok(output) if output.status.code() != Some(1) => {
                Err(Fault::Engine(format!("`{}` ended with {} {}", arguments[0], output.status, output.text)))
            }
            Ok(Output { text, .. }) => {
                let said = output::diagnostics(&text, None);
                let lines: Vec<_> = said.iter().map(Diagnostic::line).collect();
                self.engine_said.extend(said);
                self.check_disk().and(Err(refused(if lines.is_empty() { text } else { lines.join("\n") })))
            }
            Err(StartError::Provider(cause)) => self.check_disk().and(Err(refused(cause))),
            Err(StartError::Harness(fault)) => Err(fault),
        }
    }

    /// Runs a command that reports in JSON, and that ends each of its `phases` with a summary.
    async fn json(&mut self, command: &str, options: &[&str], phases: usize) -> Result<Transcript, Fault> {
        self.clock.before_command().await;
        *lock(&self.activity) = Default::default();
        let mut transcript = Transcript { activity: self.activity.clone(), ..Transcript::default() };
        let state = self.state_option();
        let arguments = [&[command, "-json", "-input=false"], state.as_deref().as_slice(), options].concat();

        let output = self.run(&arguments, |line| transcript.take(line)).await;
        if command == "apply" {
            self.clock.note_apply();
        }
        transcript.log.to_string().lines().for_each(|line| self.log.push(line));
        let crash = self.conclude(output, &mut [&mut transcript.plan, &mut transcript.apply]).await?;
        // Silence must not pass for an empty plan.
        if crash.is_none()
            && transcript.plan.succeeded()
            && transcript.apply.succeeded()
            && transcript.summaries < phases
        {
            return Err(Fault::Engine(format!("`{command}` ended without its summary")));
        }
        if transcript.summaries == 0 { &mut transcript.plan } else { &mut transcript.apply }.crash = crash;
        Ok(transcript)
    }

    /// Marks the diagnostics that a provider gave, and returns how a provider died, if one did.
    async fn conclude(
        &mut self,
        output: Result<Output, StartError>,
        phases: &mut [&mut Call],
    ) -> Result<Option<String>, Fault> {
        let mut logs = self.take_logs()?;
        for diagnostic in phases.iter_mut().flat_map(|call| &mut call.diagnostics) {
            mark_speaker(diagnostic, &logs);
            if !logs.values().any(|log| log.has_worded(diagnostic)) {
                self.engine_said.push(diagnostic.clone());
            }
        }
        let has_errors = phases.iter().any(|call| !call.succeeded());
        if has_errors || output.is_err() {
            self.check_disk()?;
        }
        let start_error = logs.iter_mut().find_map(|(name, log)| Some(log.start_error.take()?.of(name)));
        let output = match start_error.map_or(output, Err) {
            Ok(output) => output,
            Err(StartError::Harness(fault)) => return Err(fault),
            Err(StartError::Provider(cause)) => {
                return Ok(Some(self.providers.stderr.take_panic().await?.unwrap_or(cause)));
            }
        };
        let crash = self.providers.death(logs.values().any(|log| log.is_connection_lost)).await?;
        let is_explained = output.status.success() || (output.status.code() == Some(1) && has_errors);
        if crash.is_none() && !is_explained {
            return Err(Fault::Engine(format!("{} {}", output.status, output.text)));
        }
        Ok(crash)
    }

    /// A provider fails too when the disk is full, and that is not its fault. Writing a file is the way to find out.
    fn check_disk(&self) -> Result<(), Fault> {
        let file = self.root.join("free-space");
        host::write(&file, [0; 64 << 10])?;
        fs::remove_file(&file).map_err(Fault::file("remove", &file))
    }
}

/// Notes whose a diagnostic is. Two providers may say the same, so one about a resource is only its own provider's.
fn mark_speaker(diagnostic: &mut Diagnostic, logs: &BTreeMap<ProviderName, CallLog>) {
    if diagnostic.is_protocol_violation()
        && diagnostic.detail.contains(&format!("/{}/", tfconform_core::modules::mock::NAMESPACE))
    {
        diagnostic.from_utility = Some("mock".to_owned());
        return;
    }
    diagnostic.is_from_validation = logs.values().any(|log| log.has_said_in_validation(diagnostic));
    let named = |text: &str| ProviderName::of_type(&Address::parse(text)?.resource_type);
    // The engine gives a breach of the protocol no address, and names the resource in its text.
    let in_text = || diagnostic.detail.split([' ', ',']).filter_map(named).find(|name| logs.contains_key(name));
    let about = diagnostic.address.as_deref().and_then(named);
    let about = about.or_else(|| in_text().filter(|_| diagnostic.is_protocol_violation()));
    let speakers: Vec<_> = logs.iter().filter(|(_, log)| log.has_said(diagnostic)).map(|(name, _)| name).collect();
    let own = about.as_ref().filter(|name| speakers.contains(name) || diagnostic.is_protocol_violation());
    let speaker = own.or(speakers.iter().copied().min_by_key(|name| name.is_utility()));
    match speaker.map(|name| (name, name.role())) {
        Some((name, Role::Utility | Role::Mock)) => diagnostic.from_utility = Some(name.to_string()),
        Some((name, Role::UnderTest)) => diagnostic.from_provider = speakers.contains(&name),
        None => {}
    }
}
