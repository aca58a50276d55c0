//! The earlier revision of a module, and the trials that go from it to the present one.

use std::path::PathBuf;

use super::variables::Variables;
use super::{Module, Request, Trial, TrialKind};
use tfconform_core::fate::Revision;
use tfconform_core::source::Source;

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

/// `declared` are the variables of the earlier revision and of the present one.
pub(crate) fn describe(from: String, [earlier, present]: [&Variables; 2]) -> Revision {
    let is_required = |all: &Variables, name: &String| all.get(name).is_some_and(|it| it.default.is_none());
    let newly_required = present.keys().filter(|name| is_required(present, name) && !is_required(earlier, name));
    Revision {
        from,
        dropped_inputs: earlier.keys().filter(|name| !present.contains_key(*name)).cloned().collect(),
        newly_required_inputs: newly_required.cloned().collect(),
    }
}

/// One for each set of inputs.
pub(crate) fn trials(earlier: &Module, present: &Module) -> Vec<Trial> {
    let fresh =
        |module: &Module| Vec::from_iter(module.trials.iter().filter(|it| it.kind == TrialKind::Fresh).cloned());
    let trial = |(old, new): (Trial, Trial)| Trial {
        id: format!("{}-from-earlier", new.base),
        description: "The module can be changed from its earlier revision to this one.".to_owned(),
        kind: TrialKind::Revision,
        steps: [old.steps, new.steps.clone()].concat(),
        ..new
    };
    let with_earlier = |new: Trial| Some((fresh(earlier).into_iter().find(|old| old.base == new.base)?, new));
    fresh(present).into_iter().filter_map(with_earlier).map(trial).collect()
}
