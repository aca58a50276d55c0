//! What a scenario that was made from a user's module can be asked. Its maker knows the module, and the runner does not.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Beside, Scenario};
use crate::error::{InputError, Place};
use crate::invariant::Checks;
use crate::made_up::MadeUp;
use crate::mock::{Mock, MockValues};
use crate::object::ObjectId;
use crate::observation::{Diagnostic, Observations, ResourceChange};
use crate::outcome::Ending;
use crate::spec::ProviderSpec;
use crate::verdict::ScenarioResult;

/// How a scenario stands to the others of its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It applies one set of inputs.
    Base,
    /// It starts as a base does, and then changes inputs.
    Change,
    /// Its first step is an earlier revision, which gets the earlier providers.
    Revision,
}

/// What all scenarios of one module need around them.
pub struct Surroundings<'a> {
    pub mocks: Vec<Mock>,
    pub mock_values: &'a MockValues,
    pub workspace: Option<&'a str>,
    /// The only settings of a `provider` block that may reach the provider.
    pub kept_settings: &'static [&'static str],
    /// A version to use in place of the default.
    pub preferred: Option<&'a ProviderSpec>,
    /// The source address of each provider that the module requires, with the place that says so.
    pub sources: &'a [(String, Place)],
    /// What the user should know about how the module was read.
    pub notes: &'a [String],
}

/// What a step's plan from no state comes to.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub made: BTreeSet<ObjectId>,
    /// The namespaces that its objects are in, and the objects of which it sets only a part.
    pub used: BTreeSet<ObjectId>,
    /// Why it must not be applied, if it would run code.
    pub code: Option<String>,
    /// A hash of each resource's values, by its address. `None` where a part of its configuration may be unknown.
    pub resources: BTreeMap<String, Option<u64>>,
    /// Whether a resource may bear on another's object, which no reference between them has to show.
    pub acts_on_others: bool,
}

pub type FreshPlan = Result<Expected, Diagnostic>;

/// Steps count from 0 here.
pub trait Origin: Any + std::fmt::Debug + Send + Sync {
    fn relation(&self) -> Relation;

    fn surroundings(&self) -> Surroundings<'_>;

    /// Those of the optional checks that this scenario makes.
    fn checks(&self, asked: &Checks) -> Checks;

    /// The scenario with its configurations, and with these objects, which have nothing in them, among its setup.
    fn scenario(&self, expected: &BTreeSet<ObjectId>) -> Result<Scenario, InputError>;

    /// The files that a step needs in place of those of the step before it.
    fn files_at(&self, step: usize) -> Option<&Beside>;

    /// Reads a step's plan from no state. `open_types` have a resource whose configuration is partly unknown.
    fn expected_by(&self, step: usize, changes: &[ResourceChange], open_types: &BTreeSet<String>) -> Expected;

    /// The objects to create first. `None` if the scenario ends here, as `result` then says.
    fn expected_objects(
        &self,
        plans: &[FreshPlan],
        made_up: &[MadeUp],
        result: &mut ScenarioResult,
    ) -> Option<BTreeSet<ObjectId>>;

    /// The resources that its changes can reach, if that is few of many.
    fn reach(&self, plans: &[FreshPlan]) -> Option<Vec<String>>;

    /// Whether it has inputs that the user did not choose.
    fn has_guessed_inputs(&self) -> bool;

    /// How it ends if its base could not be applied.
    fn without_base(&self) -> Ending;

    /// Whether the resource at an address has `prevent_destroy`.
    fn protects(&self, address: &str) -> bool;

    /// Restates a result in the module's terms. It quotes the module and the engine, so masking comes after it.
    fn attribute(&self, result: &mut ScenarioResult, observed: &Observations);

    /// What has to run to show whether the change of inputs is to blame for a result.
    fn control(&self, result: &ScenarioResult) -> Option<Arc<dyn Origin>>;

    /// Takes back the findings that the control has shown to come without that change.
    fn compare_with_control(&self, result: &mut ScenarioResult, control: ScenarioResult);

    /// Turns the errors of a first step into the answer to `--upgrade-from`, given that `earlier` applies it.
    fn blame_the_upgrade(&self, earlier: &str, result: &mut ScenarioResult, observed: &Observations);

    /// One step, applied from no state.
    fn step_alone(&self, step: usize) -> Arc<dyn Origin>;
}
