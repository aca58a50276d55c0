//! A trial takes one object through some configurations on both builds. It can be split, and made smaller.

use serde_json::Value;

use crate::cases::build::{Route, State};
use crate::cases::case::{BuiltCase, Case, CaseKind, number_revisions};
use crate::cases::check_group::CheckGroup;
use crate::cases::company::are_nested;
use crate::cases::config::Body;
use crate::cases::target::Target;
use crate::schema::hint::Isolation;

/// When a trial has its turn. Under a budget the later stages may not be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Every type's base, and the full objects that have its own fields.
    Quick,
    /// The parts of a trial whose first difference is no regression, and may have hidden one. No budget cuts them.
    Again,
    /// The other full objects, each field near the top of a type alone, and the unusual values outside a pod spec.
    Fields,
    /// The whole configurations of the hints, such as those that wait.
    Situations,
    /// What lies deeper, many fields at a time.
    Depths,
    /// Empty blocks, equal items and the like, which often crash both builds.
    Edges,
    /// The optional checks that need no engine.
    Checks,
    EngineChecks,
    Rest,
}

impl Stage {
    /// Whether a type has no verdict until its trials of this stage have run.
    pub fn is_required(self) -> bool {
        matches!(self, Self::Quick | Self::Again)
    }

    pub fn next(self) -> Self {
        match self {
            Self::Quick | Self::Again | Self::Fields => Self::Depths,
            Self::Depths | Self::Situations => Self::Edges,
            Self::Edges => Self::Checks,
            Self::Checks | Self::EngineChecks | Self::Rest => Self::Rest,
        }
    }

    /// How many times as long its trials take to find something as those of the first stages.
    pub fn price(self) -> u32 {
        match self {
            Self::Quick | Self::Again | Self::Fields | Self::Situations | Self::Depths | Self::Edges => 1,
            Self::Checks => 2,
            Self::EngineChecks | Self::Rest => 4,
        }
    }
}

/// How the builds are compared on a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// By what they do at each step.
    Steps,
    /// Also by what the new build plans with the old one's state.
    Handover,
    /// Also by what they do with an import, a failed request, a deleted object and the like.
    Life,
    /// By the findings of these optional checks.
    Check(CheckGroup),
}

/// What a trial leads to once it has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// All other trials of the type.
    Base,
    /// Changes of its fields alone and in parts, and the optional checks.
    Full,
    /// The optional checks.
    Case,
    Last,
}

/// One field, and what it holds at each step.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Column {
    pub path: Vec<String>,
    /// `None` leaves the base as it is, without the blocks that lead to the field.
    pub states: Vec<Option<State>>,
    /// It stands for `{n}`, so that no two fields of an object have the same text.
    pub serial: usize,
    pub kind: CaseKind,
}

impl Column {
    pub fn new(path: &[String], kind: CaseKind, states: impl IntoIterator<Item = State>) -> Self {
        Self { path: path.to_vec(), states: states.into_iter().map(Some).collect(), serial: 1, kind }
    }

    pub fn varies(&self) -> bool {
        self.states.windows(2).any(|pair| pair[0] != pair[1])
    }

    /// The same field, at its first state in each of so many steps.
    pub fn held(&self, steps: usize) -> Self {
        Self { states: vec![self.states.first().cloned().flatten(); steps], ..self.clone() }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Trial {
    pub columns: Vec<Column>,
    /// Configurations that the hints give whole, in place of the base and the columns.
    pub whole: Option<BuiltCase>,
    pub stage: Stage,
    pub method: Method,
    pub role: Role,
    /// Trials share a batch only if they agree on this. It keeps the halves of a batch apart.
    pub cohort: usize,
    /// How often it was rebuilt with the corrections that a rejection suggested.
    pub corrections: usize,
    /// Whether it has run before, and had a failure that did not show again.
    pub is_repeated: bool,
}

impl Trial {
    pub fn new(stage: Stage, role: Role, columns: Vec<Column>) -> Self {
        Self { columns, whole: None, stage, method: Method::Steps, role, cohort: 0, corrections: 0, is_repeated: false }
    }

    pub fn of_whole(stage: Stage, target: &Target, kind: CaseKind) -> Self {
        Self { whole: Some(Case::new(&[], kind).build(target, 1)), ..Self::new(stage, Role::Last, Vec::new()) }
    }

    pub fn with_columns(&self, columns: Vec<Column>) -> Self {
        Self { columns, whole: self.whole.clone(), is_repeated: false, ..*self }
    }

    pub fn steps(&self) -> usize {
        match &self.whole {
            Some(whole) => whole.bodies.len(),
            None => self.columns.first().map_or(1, |column| column.states.len()),
        }
    }

    pub fn varying(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.varies())
    }

    /// The field that the trial is about, as far as it is about one.
    pub fn subject(&self) -> Option<&Column> {
        self.varying().next().or(self.columns.first())
    }

    /// Whether its configurations have a `provider` block.
    pub fn has_settings(&self) -> bool {
        self.whole.as_ref().is_some_and(|whole| whole.bodies.iter().any(Body::has_settings))
    }

    /// The kind of its whole configurations, if it has such.
    pub fn situation(&self) -> Option<&CaseKind> {
        self.whole.as_ref().map(|whole| &whole.case.kind)
    }

    /// Whether the provider is to wait for its object.
    pub fn waits(&self) -> bool {
        self.situation() == Some(&CaseKind::Waiting)
    }

    /// Whether the configuration of a step has a `moved` block.
    pub fn moves_at(&self, step: usize) -> bool {
        self.whole.as_ref().and_then(|whole| whole.bodies.get(step)).is_some_and(Body::is_moved)
    }

    /// Whether the two have the same configurations.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|trial| trial.whole.as_ref().map(|whole| &whole.bodies));
        self.columns == other.columns && ours == theirs
    }

    /// The path of each column, with what it holds at a step.
    pub fn states_at(&self, step: usize) -> Vec<(Vec<String>, Option<State>)> {
        self.columns.iter().map(|column| (column.path.clone(), column.states.get(step).cloned().flatten())).collect()
    }

    pub fn has_column_at(&self, path: &[String]) -> bool {
        self.columns.iter().any(|column| are_nested(&column.path, path))
    }

    pub fn bodies(&self, target: &Target) -> Vec<Body> {
        if let Some(whole) = &self.whole {
            return whole.bodies.clone();
        }
        let is_for_create_checks = self.method == Method::Check(CheckGroup::OnCreate);
        let mut bodies = vec![target.base(); self.steps()];
        for Column { path, states, serial, .. } in &self.columns {
            let chain = &target.chain(path);
            let route = Route { chain, claim: 0, slot: 0, serial: *serial, is_for_create_checks };
            for (body, state) in bodies.iter_mut().zip(states) {
                if let Some(state) = state {
                    route.apply(body, state);
                }
            }
            if let Some(revision) = chain.last().and_then(|field| field.hint.revised_by.as_ref()) {
                number_revisions(&mut bodies, &path[..path.len().saturating_sub(1)], revision);
            }
        }
        bodies
    }

    /// The objects that must exist first.
    pub fn setup(&self, target: &Target) -> Vec<Value> {
        if let Some(whole) = &self.whole {
            return whole.setup.clone();
        }
        let fields = self.columns.iter().flat_map(|column| target.chain(&column.path)).chain([&target.root]);
        fields.flat_map(|field| field.hint.setup.iter().flatten().cloned()).collect()
    }

    pub fn needs_own_cluster(&self, target: &Target) -> bool {
        let mut fields = self.columns.iter().flat_map(|column| target.chain(&column.path)).chain([&target.root]);
        self.whole.is_some() || fields.any(|field| field.hint.own == Some(Isolation::Cluster))
    }

    /// The trial with only these of its steps, counted from 0.
    pub fn with_steps(&self, steps: &[usize]) -> Self {
        fn pick<T: Clone>(all: &[T], steps: &[usize]) -> Vec<T> {
            steps.iter().filter_map(|step| all.get(*step).cloned()).collect()
        }
        let mut trial = Self { is_repeated: false, ..self.clone() };
        for column in &mut trial.columns {
            column.states = pick(&column.states, steps);
        }
        if let Some(whole) = &mut trial.whole {
            whole.bodies = pick(&whole.bodies, steps);
            whole.states = pick(&whole.states, steps);
        }
        trial
    }

    /// The columns that are `wanted`, and the others.
    pub fn split(&self, wanted: impl Fn(&Column) -> bool) -> [Self; 2] {
        let (chosen, others) = self.columns.iter().cloned().partition(wanted);
        [self.with_columns(chosen), self.with_columns(others)]
    }

    pub fn halves(&self) -> [Self; 2] {
        let (first, second) = self.columns.split_at(self.columns.len() / 2);
        [self.with_columns(first.to_vec()), self.with_columns(second.to_vec())]
    }

    /// Smaller trials that may show what this one shows at `step`, the most promising first.
    /// `suspect` is the field that the difference points at.
    pub fn smaller(&self, step: usize, suspect: Option<&[String]>) -> Vec<Self> {
        let mut all = self.with_fewer_columns(suspect);
        let last = step.min(self.steps() - 1);
        for first in [last, last.saturating_sub(1), 0] {
            let steps: Vec<usize> = (first..=last).collect();
            if steps.len() < self.steps() {
                all.push(self.with_steps(&steps));
            }
        }
        all
    }

    fn with_fewer_columns(&self, suspect: Option<&[String]>) -> Vec<Self> {
        let [suspects, others] = self.split(|column| suspect.is_some_and(|path| are_nested(&column.path, path)));
        let mut choices = Vec::new();
        if self.steps() == 1 {
            choices.push(Vec::new());
        }
        if !suspects.columns.is_empty() {
            choices.push(suspects.columns.clone());
        }
        if self.varying().next().is_some() {
            choices.push(self.varying().cloned().collect());
        }
        if self.columns.len() > 1 {
            choices.extend(self.halves().map(|half| half.columns));
            // It may take two fields, one in each half.
            for part in others.columns.chunks(others.columns.len().div_ceil(4).max(1)) {
                choices.push(self.columns.iter().filter(|column| !part.contains(column)).cloned().collect());
            }
        }
        let mut all: Vec<Self> = Vec::new();
        for columns in choices {
            if columns.len() < self.columns.len() && all.iter().all(|earlier| earlier.columns != columns) {
                all.push(self.with_columns(columns));
            }
        }
        all
    }
}
