//! The `import` step replaces the configuration, imports an object, and plans.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::draft::{Draft, StepKind};
use super::snippet::Hcl;
use crate::error::InputError;
use crate::hcl::instance::is_instance_of;
use crate::scenario::action::{Action, Plans};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Import {
    /// The resource's address.
    to: String,
    /// The id, in the form that the provider documents.
    id: String,
    #[schemars(with = "Hcl")]
    hcl: Spanned<Hcl>,
}

impl StepKind for Import {
    fn load(self, draft: &mut Draft<'_>) -> Result<(Action, Plans), InputError> {
        let Self { to, id, hcl } = self;
        draft.replace_config(hcl)?;
        if !draft.config.resources().iter().any(|address| is_instance_of(&to, address)) {
            return Err(InputError::new(format!("`{to}` is not a resource of the step's configuration")));
        }
        Ok((Action::Import { to, id }, Plans::Always(1)))
    }
}
