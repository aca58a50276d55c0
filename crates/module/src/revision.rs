//! The earlier revision of a module, and the trials that go from it to the present one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use tfconform_core::error::InputError;
use tfconform_core::hcl::{Address, Config, Node};
use tfconform_core::input::source::Source;
use tfconform_core::modules::fate::Revision;

use crate::edition::Edition;
use crate::inputs::{InputSet, Inputs, SetKind, automatic_files};
use crate::switches::Wiring;
use crate::trials::edits_between;
use crate::variables::{Values, Variables, variables};
use crate::{EarlierRevision, Request, Trial, TrialKind};

/// Where that revision's files are.
pub struct Earlier<'a> {
    pub source: &'a dyn Source,
    /// Its folder as messages name it, and from the root of `source`.
    pub folder: PathBuf,
    pub absolute: PathBuf,
}

impl Earlier<'_> {
    pub(crate) fn request(&self, present: &Request) -> Request {
        Request { folder: self.folder.clone(), absolute: self.absolute.clone(), from: None, ..present.clone() }
    }
}

pub(crate) fn describe(request: &Request, earlier: Option<&Edition>, present: &Edition) -> Revision {
    let Some((from, earlier)) = request.from.as_ref().zip(earlier) else { return Revision::default() };
    let [old, new] = [earlier, present].map(|edition| variables(&edition.as_written));
    let is_required = |all: &Variables, name: &String| all.get(name).is_some_and(|it| it.default.is_none());
    let outputs = |edition: &Edition| -> BTreeSet<_> {
        edition.as_written.root().blocks("output").map(|(_, block)| block.labels().join(".")).collect()
    };
    Revision {
        from: from.to_string(),
        dropped_inputs: old.keys().filter(|name| !new.contains_key(*name)).cloned().collect(),
        newly_required_inputs: new
            .keys()
            .filter(|it| is_required(&new, it) && !is_required(&old, it))
            .cloned()
            .collect(),
        dropped_outputs: outputs(earlier).difference(&outputs(present)).cloned().collect(),
    }
}

/// One for the defaults, one for each other set of inputs, and one for the switches.
pub(crate) fn trials(
    from: &Earlier<'_>,
    request: &Request,
    [earlier, present]: [&Edition; 2],
    inputs: &mut Inputs<'_>,
) -> Result<Vec<Trial>, InputError> {
    // A folder does not say which files git ignores, and an export of a revision has none of them.
    let is_a_folder = matches!(request.from, Some(EarlierRevision::Folder(_)));
    let automatic = if is_a_folder && automatic_files(from.source, &from.absolute).is_empty() {
        inputs.automatic.clone()
    } else {
        inputs.read_automatic(from.source, &from.request(request))?
    };
    let mut sets = inputs.sets.clone();
    if sets.iter().all(|set| set.kind != SetKind::Defaults && set.name != "defaults") {
        let defaults = inputs.defaults(sets.iter().flat_map(|set| &set.values));
        sets.push(Arc::new(defaults));
    }
    let mut trials: Vec<_> = sets.iter().map(|set| of_set(set, &automatic, [earlier, present])).collect();

    let defaults = trials.iter().find(|trial| trial.set.name == "defaults");
    let has_switches = |trial: &&Trial| !Wiring::of(earlier).all(&trial.values(0)).is_empty();
    if let Some(defaults) = defaults.filter(has_switches).filter(|_| sets.iter().all(|set| set.name != "switches")) {
        trials.push(Trial {
            id: "switches-from-earlier".to_owned(),
            description: "With its switches on, the module can be changed from its earlier revision to this one."
                .into(),
            kind: TrialKind::Switches,
            ..defaults.clone()
        });
    }
    Ok(trials)
}

/// Both revisions get the same inputs, as far as each declares them.
fn of_set(set: &Arc<InputSet>, automatic: &Values, [earlier, present]: [&Edition; 2]) -> Trial {
    let description = format!("With {}, the module can be changed from its earlier revision to this one.", set.title);
    let mut trial = Trial::of_set(set.name.clone(), description, set);
    let mut before: Values = automatic.clone().into_iter().chain(set.own.clone()).collect();
    before.retain(|name, _| earlier.variables.contains_key(name));
    let mut after = set.values.clone();
    for (name, variable) in earlier.variables.iter().filter(|(_, it)| it.default.is_none()) {
        if before.contains_key(name) {
            continue;
        }
        let value = after.get(name).cloned().unwrap_or_else(|| {
            trial.guessed.insert(name.clone());
            variable.made_up(name).into()
        });
        if present.variables.contains_key(name) {
            after.insert(name.clone(), value.clone());
        }
        before.insert(name.clone(), value);
    }
    let steps = [&before, &after].map(|values| edits_between(&set.values, values)).into();
    Trial { id: format!("{}-from-earlier", set.name), kind: TrialKind::Revision, steps, ..trial }
}

/// The `import` blocks that go with a `removed` block of the same name or kind, as in a move to a `_v1` type.
pub(crate) fn migrations(present: &Edition) -> String {
    let root = present.as_written.root();
    let address = |block: &Node, setting: &str| Address::parse(block.child(setting)?.reference()?);
    let removed: Vec<_> = root.blocks("removed").filter_map(|(_, block)| address(block, "from")).collect();
    let takes_over = |block: &&Node| {
        address(block, "to").is_some_and(|to| {
            let is_its_kind = |from: &Address| to.resource_type.starts_with(from.resource_type.trim_end_matches("_v1"));
            removed.iter().any(|from| from.name == to.name || is_its_kind(from))
        })
    };
    Config::of(root.blocks("import").map(|(_, block)| block).filter(takes_over).cloned()).to_string()
}
