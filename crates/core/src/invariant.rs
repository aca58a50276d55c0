//! The names of the checks, as scenarios, known-failures files and reports spell them.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::error::suggest;

macro_rules! invariants {
    ($($name:ident in $file:ident;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum Invariant {
            Applies,
            NoCrash,
            Consistent,
            ZeroDiff,
            Removal,
            Update,
            InPlace,
            Destroy,
            Expect,
            $($name,)+
            Keeps,
            Defaults,
            Compatible,
            Order,
        }

        impl Invariant {
            /// The checks that can be turned off. The others run in every scenario.
            pub const OPTIONAL: [Self; [$(Self::$name),+].len()] = [$(Self::$name),+];
        }
    };
}

crate::with_optional_checks!(invariants);

impl Invariant {
    pub fn is_optional(self) -> bool {
        Self::OPTIONAL.contains(&self)
    }

    /// Whether breaking it ends the scenario.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::Applies | Self::NoCrash | Self::Consistent)
    }

    /// Whether it is judged against the fresh twin.
    pub fn uses_twin(self) -> bool {
        matches!(self, Self::Removal | Self::Update)
    }
}

impl fmt::Display for Invariant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The optional checks that are turned on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Invariant>")]
pub struct Checks(BTreeSet<Invariant>);

impl Checks {
    pub const ALL: &str = "all";
    /// The name for the nine that always run, and no other.
    pub const CORE: &str = "core";

    /// The checks that a name turns on, or a hint. The name of a check that always runs turns on no other.
    pub fn named(name: &str) -> Result<Self, String> {
        match Invariant::deserialize(StrDeserializer::<Error>::new(name)) {
            Ok(check) => Ok(Self::from_iter([check])),
            Err(_) if name == Self::ALL => Ok(Self::all()),
            Err(_) if name == Self::CORE => Ok(Self::default()),
            Err(_) => {
                let names = Invariant::OPTIONAL.map(|check| check.to_string());
                Err(suggest(name, names.iter().map(String::as_str).chain([Self::ALL, Self::CORE])))
            }
        }
    }

    /// Every check that needs no further option, which leaves out `upgrade`.
    pub fn all() -> Self {
        Invariant::OPTIONAL.into_iter().filter(|check| *check != Invariant::Upgrade).collect()
    }

    /// Whether a check runs. The nine that are not optional always do.
    pub fn includes(&self, check: Invariant) -> bool {
        !check.is_optional() || self.0.contains(&check)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Invariant> + '_ {
        self.0.iter().copied()
    }
}

impl FromIterator<Invariant> for Checks {
    fn from_iter<T: IntoIterator<Item = Invariant>>(checks: T) -> Self {
        Self(checks.into_iter().filter(|check| check.is_optional()).collect())
    }
}

impl From<Vec<Invariant>> for Checks {
    fn from(checks: Vec<Invariant>) -> Self {
        checks.into_iter().collect()
    }
}

/// What a scenario's `checks` says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScenarioChecks {
    /// The optional checks that it names. It always makes these.
    pub named: Checks,
    /// Whether it also names `core`, by which it does without a run's default checks.
    pub is_exclusive: bool,
}

impl ScenarioChecks {
    /// The optional checks to make in a run that has these `on`, of which the command line `asked` for some by name.
    pub fn in_run(&self, on: &Checks, asked: &Checks) -> Checks {
        let of_run = if self.is_exclusive { asked } else { on };
        self.named.iter().chain(of_run.iter()).collect()
    }
}
