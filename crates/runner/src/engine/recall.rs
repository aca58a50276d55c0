//! What a workspace remembers of its commands: the providers' calls, the mock's values, the secrets and the logs.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::error::Fault;
use tfconform_core::executor::PlannedBlock;
use tfconform_core::hcl::secrets::SecretAttributes;
use tfconform_core::mask::Seen;
use tfconform_core::modules::made_up::MadeUp;
use tfconform_core::plan::attribute::ResourceValues;
use tfconform_core::spec::ProviderName;

use super::answers;
use super::call_log::{CallLog, Exchange};
use super::schema::Secrets;
use super::state::State;
use super::workspace::Workspace;
use crate::sync::lock;

impl Workspace {
    /// What the providers were asked to plan in the last command.
    pub fn planned_blocks(&self) -> Result<Vec<PlannedBlock>, Fault> {
        answers::planned_blocks(&self.planned, &self.root.to_string_lossy())
    }

    /// The same for a command that has not ended.
    pub fn planned_when_cut_short(&mut self) -> Result<Vec<PlannedBlock>, Fault> {
        self.take_logs()?;
        self.planned_blocks()
    }

    pub fn made_up(&self) -> Vec<MadeUp> {
        lock(&self.mock_log).made_up.iter().cloned().collect()
    }

    /// The address of each instance that the mock was asked about.
    pub fn mocked(&self) -> BTreeSet<String> {
        lock(&self.mock_log).instances.clone()
    }

    /// What the providers have answered since the last call, less what the workspace keeps of that.
    pub(super) fn take_logs(&mut self) -> Result<BTreeMap<ProviderName, CallLog>, Fault> {
        let mut logs = self.providers.take_logs()?;
        self.planned.clear();
        for exchange in logs.values_mut().flat_map(|log| log.exchanges.drain(..)) {
            match exchange {
                Exchange::Planned(..) | Exchange::Moved => self.planned.push(exchange),
                Exchange::Applied(..) | Exchange::Gone(_) => self.applied.push(exchange),
                Exchange::Configured(_) | Exchange::Validated(_) => {}
            }
        }
        Ok(logs)
    }

    /// The resources that the last `apply` created or updated, or tried to update.
    pub fn applied_values(&self) -> Result<Vec<ResourceValues>, Fault> {
        answers::resource_values(&self.applied, &self.state()?)
    }

    /// The resources of `state` that a provider called gone in the last `apply`. If the plan fails for another
    /// resource, the engine does not get as far as saying so.
    pub fn read_as_gone(&self, state: &State) -> Result<Vec<String>, Fault> {
        answers::gone(&self.applied, state)
    }

    /// Whether a provider called anything gone in the last `apply`, also what was being imported.
    pub fn has_read_as_gone(&self) -> bool {
        self.applied.iter().any(|exchange| matches!(exchange, Exchange::Gone(_)))
    }

    /// The calls that the providers have not answered, each in a sentence.
    pub fn open_calls(&self) -> Vec<String> {
        self.providers.open_calls()
    }

    /// The sensitive and write-only attributes of `types`.
    pub fn secret_attributes(&self, types: &BTreeSet<String>) -> Result<SecretAttributes, Fault> {
        self.providers.secret_attributes(types, Secrets::All)
    }

    /// What the engine and the providers have shown of secrets, also in a command that was cut short.
    pub fn seen(&mut self, types: &BTreeSet<String>) -> Result<Seen, Fault> {
        self.take_logs()?;
        Ok(Seen {
            attributes: self.secret_attributes(types)?,
            computed: self.providers.secret_attributes(types, Secrets::Computed)?,
            given: self.providers.given()?,
            engine_said: self.engine_said.clone(),
            ..Seen::default()
        })
    }

    /// Each block that a provider was given.
    pub fn given_blocks(&self) -> Result<Vec<serde_json::Value>, Fault> {
        Ok(self.providers.given()?.into_iter().map(|(_, block)| block).collect())
    }

    pub fn take_log(&mut self) -> String {
        std::mem::take(&mut self.log).to_string()
    }

    pub fn provider_log(&self) -> String {
        self.providers.stderr.log()
    }
}
