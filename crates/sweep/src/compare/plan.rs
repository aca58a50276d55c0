//! Makes the trials of one type: its full objects, and then the harder cases that its schema gives.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use super::trial::{Column, Method, Role, Stage, Trial};
use super::types::SharedType;
use crate::case_type::CaseType;
use crate::cases::build::{State, Variant};
use crate::cases::case::{Case, CaseKind};
use crate::cases::check_group::CheckGroup;
use crate::cases::file_name::digest;
use crate::cases::target::{Target, UPDATED_WHOLE};
use crate::cases::{company, transitions};
use crate::schema::field::{Field, Shape, Type};

/// The legacy SDK's time for an update grows faster than the number of blocks that change.
const FIELDS_PER_OBJECT: usize = 40;
/// One value that is refused has the whole object split.
const UNUSUAL_VALUES_PER_OBJECT: usize = 12;
/// Down to this level a provider may have code of its own for the update of each field.
const CHANGED_ALONE: usize = UPDATED_WHOLE + 1;
const SEQUENCE_STEPS: usize = 5;

const FIRST: State = State::One(Variant::First);

pub(super) fn base() -> Trial {
    Trial { method: Method::Life, ..Trial::new(Stage::Quick, Role::Base, Vec::new()) }
}

/// The trials of a type whose base both builds create. `cases` are those that a sweep of one build would run.
pub(super) fn of_type(subject: &SharedType, cases: &[Case], owns_base: bool) -> Vec<Trial> {
    let target = &subject.target;
    let mut trials = full_objects(target, cases);
    trials.extend(single_cases(target, cases));
    trials.extend(growing_lists(target, cases, owns_base));
    if !owns_base {
        return trials;
    }
    trials.extend(required_fields(target));
    for kind in target.whole_cases() {
        let is_move = matches!(kind, CaseKind::Situation(index) if target.situations[index].is_move);
        // Nearly every type has a move, which takes the real engine's time. A type that was rewritten needs it most.
        let stage = if is_move && !subject.has_changed { Stage::Rest } else { Stage::Situations };
        let trial = Trial::of_whole(stage, target, kind);
        // Only a look at other people's changes shows what the provider's settings do. One that only creates is imported too.
        let is_probed = trial.has_settings() || (trial.steps() == 1 && !target.is_slow());
        trials.push(Trial { method: if is_probed { Method::Life } else { Method::Steps }, ..trial });
    }
    if !target.waiting.is_empty() {
        let waiting = Trial::of_whole(Stage::Situations, target, CaseKind::Waiting);
        trials.extend(checked(target, &waiting, CheckGroup::OnStall));
        // The base turns waiting off, so only this state has the defaults of the attributes that say whether to wait.
        if target.case_types.contains(&CaseType::Situations) {
            trials.push(Trial { method: Method::Handover, ..waiting.with_steps(&[0]) });
        }
    }
    let groups = [CheckGroup::OnCreate, CheckGroup::OnUpgrade, CheckGroup::OnUpdate, CheckGroup::OnEngine];
    trials.extend(groups.into_iter().filter_map(|group| checked(target, &base(), group)));
    trials
}

fn is_shared(target: &Target, path: &[String]) -> bool {
    target.shared_depth(path).is_some()
}

fn is_changed_alone(target: &Target, path: &[String]) -> bool {
    path.len() <= CHANGED_ALONE && !is_shared(target, path)
}

/// A required attribute that a sibling's hint gives its value, as a `type` that has to name the sibling.
fn follows_a_sibling(parent: &Field, field: &Field) -> bool {
    parent.children().iter().any(|it| it.hint.with.as_ref().is_some_and(|with| with.contains_key(&field.name)))
}

/// The states of an attribute in a full object: set, changed, removed from its block, and removed with its block.
fn life_of(target: &Target, path: &[String]) -> Option<Column> {
    let [.., parent, field] = target.chain(path)[..] else { return None };
    let Shape::Attribute(r#type) = &field.shape else { return None };
    let column = Column::new(path, CaseKind::Values, [FIRST]);
    if field.hint.update_checks == Some(false) {
        return Some(column.held(4));
    }
    let is_collection = matches!(r#type, Type::List(_) | Type::Map(_)) && field.hint.single != Some(true);
    let changed = if is_collection { State::Two(Variant::First) } else { State::One(Variant::Second) };
    let stays = field.required || field.hint.keep == Some(true) || parent.hint.needs(&field.name);
    let removed = if stays { FIRST } else { State::Absent };
    Some(Column { states: vec![Some(FIRST), Some(changed), Some(removed), None], ..column })
}

/// Objects that between them have every selected attribute.
fn full_objects(target: &Target, cases: &[Case]) -> Vec<Trial> {
    let base = target.base();
    let mut changed = Vec::new();
    let mut only_created = Vec::new();
    let mut doubtful = Vec::new();
    for path in target.root.paths(&|field| field.block().is_none()) {
        let [.., parent, field] = target.chain(&path)[..] else { continue };
        let optional = target.optional_part(&path);
        let case = cases.iter().find(|case| case.kind == CaseKind::Values && case.path == optional);
        let is_fixed = !field.has_cases() && (base.get(&path).is_some() || follows_a_sibling(parent, field));
        let is_the_name = field.hint.update_checks == Some(false) && base.get(&path).is_some();
        if is_fixed || is_the_name || target.skipped(&path).is_some() {
            continue;
        }
        match (case, life_of(target, &path)) {
            (Some(_), Some(column)) if company::lacks_a_companion(target, &path) => doubtful.push(column),
            (Some(case), Some(column)) if case.is_shallow => only_created.push(column.held(1)),
            (Some(_), Some(column)) => changed.push(column),
            _ => {}
        }
    }
    // The type's own fields come first, so that few objects have them.
    changed.sort_by_key(|column| is_shared(target, &column.path));
    let mut trials = Vec::new();
    for columns in packed(target, changed, FIELDS_PER_OBJECT) {
        let trial = Trial { method: Method::Life, ..Trial::new(Stage::Quick, Role::Full, columns) };
        let has_own_fields = trial.columns.iter().any(|column| !is_shared(target, &column.path));
        // These cost a batch each, or the engine's time.
        let is_costly = trial.needs_own_cluster(target) || target.is_slow();
        if trials.is_empty() || (has_own_fields && !is_costly) {
            trials.push(trial);
        } else {
            trials.push(Trial { method: Method::Handover, stage: Stage::Fields, ..trial });
        }
    }
    let doubtful = packed(target, doubtful, UNUSUAL_VALUES_PER_OBJECT).into_iter();
    trials.extend(doubtful.map(|columns| Trial::new(Stage::Rest, Role::Last, columns)));
    let copies = packed(target, only_created, FIELDS_PER_OBJECT).into_iter();
    trials.extend(copies.map(|columns| Trial::new(Stage::Edges, Role::Last, columns)));
    trials
}

/// Puts columns into as few objects as their fields allow. The shorter ones of an object keep their last state.
fn packed(target: &Target, columns: Vec<Column>, most: usize) -> Vec<Vec<Column>> {
    let paths: Vec<&[String]> = columns.iter().map(|column| &column.path[..]).collect();
    let mut objects = Vec::new();
    for indices in company::objects(target, &paths, most) {
        let steps = indices.iter().map(|index| columns[*index].states.len()).max().unwrap_or(0);
        let mut object = Vec::new();
        for (position, index) in indices.into_iter().enumerate() {
            let mut column = Column { serial: position + 1, ..columns[index].clone() };
            column.states.resize(steps, column.states.last().cloned().flatten());
            object.push(column);
        }
        objects.push(object);
    }
    objects
}

/// The case of one field, without the steps that change nothing.
pub(super) fn column_of(target: &Target, case: &Case) -> Column {
    let mut states = case.states(&target.chain(&case.path)).1;
    states.dedup();
    Column::new(&case.path, case.kind.clone(), states)
}

/// The cases that a sweep of one build has, and the transitions. Far from the top of a type they share objects.
fn single_cases(target: &Target, cases: &[Case]) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut of_blocks = Vec::new();
    let mut of_values = Vec::new();
    for case in cases.iter().filter(|case| !case.is_shallow) {
        let Some(field) = target.chain(&case.path).pop() else { continue };
        let is_deep = is_shared(target, &case.path);
        if is_deep && company::lacks_a_companion(target, &case.path) {
            continue;
        }
        let mut unusual = Vec::new();
        let column = column_of(target, case);
        match &case.kind {
            CaseKind::Values if field.block().is_some() && is_deep && !case.is_copy => of_blocks.push(column),
            CaseKind::Values if field.block().is_some() && !is_deep => {
                trials.push(Trial::new(Stage::Fields, Role::Case, vec![column]));
            }
            // The full objects have it, and their parts.
            CaseKind::Values if is_deep && !target.has_update_checks(&case.path) && field.block().is_none() => {}
            CaseKind::Values => trials.push(Trial::new(Stage::Checks, Role::Case, vec![column])),
            CaseKind::Edge(State::Particular(_) | State::Literal(_)) => unusual.push(column),
            _ => trials.push(Trial::new(Stage::Edges, Role::Case, vec![column])),
        }
        if case.kind == CaseKind::Values && case.has_transitions {
            let walks = transitions::of(field).into_iter();
            unusual.extend(walks.map(|states| Column::new(&case.path, CaseKind::Transition, states)));
        }
        if is_deep {
            of_values.append(&mut unusual);
        } else if !is_changed_alone(target, &case.path) && !company::lacks_a_companion(target, &case.path) {
            of_values.extend(unusual.extract_if(.., |column| !is_often_refused(column)));
        }
        trials.extend(unusual.into_iter().map(|column| Trial::new(Stage::Fields, Role::Case, vec![column])));
    }
    // Like lengths go together, so that few steps are for one field alone.
    of_values.sort_by_key(|column| column.states.len());
    for columns in [of_blocks, of_values] {
        let objects = packed(target, columns, UNUSUAL_VALUES_PER_OBJECT);
        trials.extend(objects.into_iter().map(|columns| Trial::new(Stage::Depths, Role::Case, columns)));
    }
    trials
}

/// A zero or a bound, which would have its whole object split.
fn is_often_refused(column: &Column) -> bool {
    matches!(column.kind, CaseKind::Edge(State::Literal(_) | State::Particular(Value::Number(_))))
}

/// Changes each attribute that the base has and that has no case, since it is required.
fn required_fields(target: &Target) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut seen = BTreeSet::new();
    for (path, _) in target.base().attributes() {
        let [.., parent, field] = target.chain(&path)[..] else { continue };
        let is_free = !field.has_cases() && !follows_a_sibling(parent, field) && target.skipped(&path).is_none();
        // A type that edits an object names that object in such fields.
        let names_an_object = target.root.hint.own.is_some() || field.hint.update_checks == Some(false);
        if is_free && !names_an_object && !target.zero_values && !is_shared(target, &path) && !seen.contains(&path) {
            let states = vec![None, Some(State::One(Variant::Second)), None];
            let column = Column { states, ..Column::new(&path, CaseKind::Values, []) };
            trials.push(Trial::new(Stage::Fields, Role::Last, vec![column]));
            seen.insert(path);
        }
    }
    trials
}

/// Appends a block to each list of blocks near the top of a type, swaps the two, and removes the first.
fn growing_lists(target: &Target, cases: &[Case], owns_base: bool) -> Vec<Trial> {
    let mut trials = Vec::new();
    if !target.case_types.contains(&CaseType::Order) {
        return trials;
    }
    for path in target.root.paths(&|field| field.block().is_some() && field.repeats()) {
        let optional = target.optional_part(&path);
        let is_selected = if optional.is_empty() { owns_base } else { cases.iter().any(|case| case.path == optional) };
        if is_selected && is_changed_alone(target, &path) && target.skipped(&path).is_none() {
            let states = [FIRST, State::Two(Variant::Second), State::Two(Variant::First), FIRST];
            trials.push(Trial::new(Stage::Fields, Role::Last, vec![Column::new(&path, CaseKind::Values, states)]));
        }
    }
    trials
}

/// Creates each repeatable block of a full object with a bare one after it, which must not take over its values.
pub(super) fn before_a_bare_block(target: &Target, full: &Trial) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut seen = BTreeSet::new();
    if !target.case_types.contains(&CaseType::Order) {
        return trials;
    }
    for column in &full.columns {
        let chain = target.chain(&column.path);
        for depth in 1..column.path.len() {
            let block = &column.path[..depth];
            let [parent, child] = chain.get(depth..=depth + 1).unwrap_or_default()[..] else { continue };
            if parent.repeats() && !child.required && seen.insert(block) {
                let inside = full.columns.iter().filter(|it| it.path.starts_with(block));
                let mut columns: Vec<Column> = inside.map(|it| it.held(1)).collect();
                let pair = Column::new(&column.path[..=depth], CaseKind::Order, [State::Parents(vec![true, false])]);
                columns.push(Column { serial: column.serial, ..pair });
                let stage = if is_shared(target, block) { Stage::Depths } else { Stage::Fields };
                trials.push(Trial::new(stage, Role::Last, columns));
            }
        }
    }
    trials
}

/// Changes and removes each field near the top of a full object alone, while its siblings hold values.
pub(super) fn each_alone(target: &Target, full: &Trial) -> Vec<Trial> {
    let mut trials = Vec::new();
    for subject in full.varying().filter(|column| is_changed_alone(target, &column.path)) {
        let mut states: Vec<Option<State>> = subject.states.iter().take(3).cloned().chain([Some(FIRST)]).collect();
        states.dedup();
        let mut columns = Vec::new();
        for column in full.columns.iter().filter(|column| !is_shared(target, &column.path)) {
            if column == subject {
                columns.push(Column { states: states.clone(), ..column.clone() });
            } else if target.case_types.contains(&CaseType::Siblings) {
                columns.push(column.held(states.len()));
            }
        }
        trials.push(Trial::new(Stage::Fields, Role::Last, columns));
    }
    trials
}

/// Changes the deeper fields of a full object in parts, such that any two of them go separate ways at some step.
/// Then each half of them is removed while the other holds values.
pub(super) fn in_parts(target: &Target, full: &Trial) -> Option<Trial> {
    let is_deep = |column: &Column| column.varies() && !is_changed_alone(target, &column.path);
    let count = full.columns.iter().filter(|column| is_deep(column)).count();
    if count < 2 {
        return None;
    }
    let rounds = count.next_power_of_two().ilog2() as usize;
    let mut columns = Vec::new();
    let mut position = 0;
    for column in &full.columns {
        let [first, changed, removed, ..] = &column.states[..] else { return None };
        if !is_deep(column) {
            columns.push(column.held(rounds + 3));
            continue;
        }
        let mut states = vec![first.clone()];
        states.extend((0..rounds).map(|bit| if position >> bit & 1 == 1 { changed } else { first }.clone()));
        states.extend(if position % 2 == 0 { [removed, changed] } else { [changed, removed] }.map(Clone::clone));
        columns.push(Column { states, ..column.clone() });
        position += 1;
    }
    Some(Trial::new(Stage::Depths, Role::Last, columns))
}

/// Random edits of a full object's fields.
pub(super) fn sequence(target: &Target, full: &Trial) -> Option<Trial> {
    let first = full.varying().nth(1)?;
    if !target.case_types.contains(&CaseType::Sequence) {
        return None;
    }
    let mut rng = Rng::with_seed(target.seed ^ digest(&target.field_name(&first.path)));
    let mut columns = full.columns.clone();
    for column in &mut columns {
        column.states = (0..SEQUENCE_STEPS).map(|_| rng.choice(&column.states).cloned().flatten()).collect();
    }
    Some(Trial::new(Stage::Rest, Role::Last, columns))
}

/// The optional checks of a trial that both builds have got through.
pub(super) fn checks_of(target: &Target, trial: &Trial) -> Vec<Trial> {
    let Some(subject) = trial.subject() else { return Vec::new() };
    let is_ordinary = subject.kind == CaseKind::Values;
    let is_alone = trial.role == Role::Case && trial.columns.len() == 1;
    let on_create = is_ordinary || matches!(&subject.kind, CaseKind::Edge(state) if !state.is_unusual());
    let on_update = is_ordinary && is_alone && target.has_update_checks(&subject.path);
    // The fields of a manifest each have a type of their own to be unknown in.
    let on_engine = (on_update || (is_ordinary && is_alone && target.zero_values)) && !trial.needs_own_cluster(target);
    let groups = [
        (CheckGroup::OnCreate, on_create),
        (CheckGroup::OnUpgrade, on_create),
        (CheckGroup::OnUpdate, on_update),
        (CheckGroup::OnEngine, on_engine),
    ];
    groups.into_iter().filter(|(_, is_due)| *is_due).filter_map(|(group, _)| checked(target, trial, group)).collect()
}

pub(super) fn checks_of_the_create(target: &Target, trial: &Trial) -> Vec<Trial> {
    [CheckGroup::OnCreate, CheckGroup::OnUpgrade]
        .into_iter()
        .filter_map(|group| checked(target, trial, group))
        .collect()
}

/// A trial with the steps that a group of checks needs. `None` if none of those checks is on.
fn checked(target: &Target, trial: &Trial, group: CheckGroup) -> Option<Trial> {
    if group.among(&target.checks).is_empty() {
        return None;
    }
    let all: Vec<usize> = (0..trial.steps()).collect();
    let (stage, steps) = match group {
        CheckGroup::OnStall => (Stage::Situations, &all[..]),
        CheckGroup::OnEngine => (Stage::EngineChecks, &all[all.len().saturating_sub(2)..]),
        CheckGroup::OnUpdate | CheckGroup::Invariants => (Stage::Checks, &all[..]),
        CheckGroup::OnCreate | CheckGroup::OnUpgrade => (Stage::Checks, &all[..1]),
    };
    Some(Trial { stage, method: Method::Check(group), role: Role::Last, cohort: 0, ..trial.with_steps(steps) })
}
