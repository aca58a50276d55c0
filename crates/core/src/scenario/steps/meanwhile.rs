//! A step's `meanwhile`: what someone else does between its plan and its apply.

use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::{Draft, only};
use crate::error::InputError;
use crate::scenario::Action;
use crate::scenario::steps::draft::StepKind;

/// A `patch` or a `delete`, made between the step's plan and its apply.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Meanwhile {
    patch: Option<super::patch::Patch>,
    delete: Option<super::delete::Delete>,
}

impl Meanwhile {
    pub fn load(self, draft: &mut Draft<'_>) -> Result<Action, InputError> {
        let given = [self.patch.map(|it| it.load(draft)), self.delete.map(|it| it.load(draft))];
        let actions = given.into_iter().flatten().collect::<Result<_, _>>()?;
        Ok(only(actions, "`meanwhile`", "patch or delete")?.0)
    }
}
