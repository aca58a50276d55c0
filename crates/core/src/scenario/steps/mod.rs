//! The kinds of step, one file for each, and the loading of a scenario's `steps`.

mod add;
mod apply;
pub(super) mod cluster;
mod delete;
mod draft;
mod import;
mod meanwhile;
mod patch;
mod provider;
mod remove;
mod replan;
mod set;
mod snippet;
mod webhook;

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::action::{Action, Plans, Step};
use super::expect::Expect;
use super::fault::InjectedFault;
use crate::error::{InputError, Place};
use crate::input::source::Source;
use crate::input::yaml::Document;
use crate::invariant::Invariant;
use draft::{Draft, StepKind, only};

/// Makes [`WrittenStep`] from the list of kinds below. Each doc comment becomes a description in the JSON Schema.
macro_rules! step_kinds {
    ($($(#[$doc:meta])* $key:ident: $kind:ty,)+) => {
        /// One action, with what is expected of it.
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[schemars(rename = "Step")]
        pub(super) struct WrittenStep {
            $($(#[$doc])* $key: Option<$kind>,)+
            expect: Option<Expect>,
            fault: Option<InjectedFault>,
            meanwhile: Option<meanwhile::Meanwhile>,
            /// Invariants that this step may break, each with the reason.
            #[serde(default)]
            #[schemars(!default)]
            waive: BTreeMap<Invariant, String>,
        }

        const KEYS: &[&str] = &[$(stringify!($key)),+];

        impl WrittenStep {
            fn load_actions(&mut self, draft: &mut Draft<'_>) -> Result<Vec<(Action, Plans)>, InputError> {
                [$(self.$key.take().map(|kind| kind.load(draft))),+].into_iter().flatten().collect()
            }
        }
    };
}

step_kinds! {
    /// Replaces the whole configuration and applies it.
    apply: apply::Apply,
    /// Adds blocks, attributes, keys or list items, and applies.
    add: add::Add,
    /// Gives an attribute or key a new expression, and applies.
    set: set::Set,
    /// Takes out what is at a path, or at each of a list of paths, and applies.
    remove: remove::Remove,
    /// Plans this many times. Each plan must be empty.
    replan: replan::Replan,
    /// Serves a mutating admission webhook for the steps that follow.
    webhook: webhook::Webhook,
    /// Changes a live object as a controller would, then plans.
    patch: patch::Patch,
    /// Deletes a live object (Kind/name or Kind/namespace/name), then plans.
    delete: delete::Delete,
    /// Says what the cluster does with pods, claims and load balancers, for the rest of the scenario.
    cluster: cluster::Cluster,
    /// Sets the configuration, imports, then plans.
    import: import::Import,
    /// Switches to a provider as `--provider` names it, or back to `current`.
    provider: provider::Provider,
}

/// Each step is checked with its whole configuration, so the time grows with the square of their number.
const MOST_STEPS: usize = 1000;

/// Checks the steps of the scenario in `document`, and works out the configuration after each.
pub(super) fn load(
    written: Vec<Spanned<WrittenStep>>,
    source: &dyn Source,
    document: &Document,
    folder: &Path,
    has_tfvars: bool,
    first_policy: crate::object::policy::Policy,
) -> Result<Vec<Step>, InputError> {
    if let Some(too_many) = written.get(MOST_STEPS) {
        let error = InputError::new(format!("the scenario has more than the limit of {MOST_STEPS} steps"));
        return Err(error.hint("split it").at(&document.place(too_many.referenced)));
    }
    let mut steps: Vec<Step> = Vec::new();
    for step in written {
        let place = document.place(step.referenced);
        let config = steps.last().map(|last| last.config.clone()).unwrap_or_default();
        let is_configured = steps.iter().any(|step| step.action.sets_config());
        let policy = steps.last().map_or(first_policy, |last| last.policy);
        let draft = Draft { source, document, folder, config, policy, written: None, is_configured };
        let whole_line = Place::whole(&place.file, &document.text, place.line, place.column);
        let step = load_one(step.value, draft, &whole_line).map_err(|error| error.at(&place))?;
        check(&step, is_configured, has_tfvars).map_err(|error| error.at(&place))?;
        steps.push(step);
    }
    if steps.is_empty() {
        return Err(InputError::new("`steps` is empty"));
    }
    Ok(steps)
}

fn load_one(mut step: WrittenStep, mut draft: Draft<'_>, place: &Place) -> Result<Step, InputError> {
    let choices = KEYS.split_last().map(|(last, rest)| format!("{} or {last}", rest.join(", "))).unwrap_or_default();
    let (action, plans) = only(step.load_actions(&mut draft)?, "a step", &choices)?;
    let meanwhile = step.meanwhile.map(|it| it.load(&mut draft)).transpose()?;
    let Draft { config, policy, written, .. } = draft;
    let expect = step.expect.unwrap_or_default();
    Ok(Step {
        place: place.clone(),
        action,
        plans,
        config,
        project: None,
        is_earlier: false,
        policy,
        meanwhile,
        written,
        expect,
        fault: step.fault,
        waive: step.waive,
    })
}

/// Refuses a step that could not check what it says.
fn check(step: &Step, is_configured: bool, has_tfvars: bool) -> Result<(), InputError> {
    step.config.check(true).map_err(InputError::new)?;
    let (expect, unset) = (&step.expect, step.config.variables_without_default());
    let problem = if expect.needs_engine() && !is_configured && !step.action.sets_config() {
        "`expect` asks about a plan, and there is none before the first `apply` or `import`".to_owned()
    } else if let Some(name) = unset.first().filter(|_| !has_tfvars) {
        format!("variable \"{name}\" has no default; give it one, or list a terraform.tfvars under `files`")
    } else if step.fault.is_some() && !step.action.sets_config() && step.plan_count(is_configured) == 0 {
        "this step does not call the engine, so no request could meet its `fault`".to_owned()
    } else if step.fault.as_ref().is_some_and(InjectedFault::says_it_is_gone) {
        "that answer says that the object is gone, and a provider has to believe it; use a `delete` step".to_owned()
    } else if step.meanwhile.is_some() && !matches!(step.action, Action::Apply) {
        "this step applies no plan, so there is no time for its `meanwhile`".to_owned()
    } else if step.waive.values().any(|reason| reason.trim().is_empty()) {
        "a waiver needs a reason".to_owned()
    } else if expect.live.iter().any(|live| live.absent && (live.has.is_some() || !live.lacks.is_empty())) {
        "an `absent` object cannot also have `has` or `lacks`".to_owned()
    } else {
        return Ok(());
    };
    Err(InputError::new(problem))
}
