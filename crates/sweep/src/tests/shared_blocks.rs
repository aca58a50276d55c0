//! The cases of sibling fields in one block.

use rstest::rstest;
use serde_json::json;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::PlanKind;
use tfconform_core::verdict::Finding;

use super::cases::specs;
use super::{path, toy};
use crate::cases::batch::{PackedObject, pack};
use crate::cases::case::{Case, CaseKind};
use crate::cases::generate::Generator;
use crate::cases::siblings::build_all;
use crate::cases::target::Target;
use crate::schema::field::{Block, Field, Shape, Type};
use crate::schema::hint::Isolation;
use crate::search::outcome::{Change, ObjectOutcome, Step};
use crate::search::review::{Review, review};

/// The toy, whose volumes have a block `share` with a required `host` and three optional attributes.
fn target() -> Target {
    let text = |name| Field::new(name, name == "host", Shape::Attribute(Type::String));
    let fields = ["host", "mode", "path", "user"].map(text).into();
    let mut target = toy();
    let volume = target.root.descendant_mut(&path("spec.volume")).unwrap();
    volume.hint.one_of = None;
    let Shape::Block(block) = &mut volume.shape else { unreachable!() };
    block.fields.push(Field::new("share", false, Shape::Block(Block { fields, ..Block::default() })));
    target
}

fn field<'a>(target: &'a mut Target, dotted: &str) -> &'a mut Field {
    target.root.descendant_mut(&path(&format!("spec.volume.{dotted}"))).unwrap()
}

/// The one object of the cases for `mode` and `path`.
fn object(target: &Target) -> PackedObject {
    let case = |name| Case {
        may_share_block: true,
        ..Case::new(&path(&format!("spec.volume.share.{name}")), CaseKind::Values)
    };
    let [object] = pack(build_all(target, &["mode", "path"].map(case))).try_into().unwrap();
    object
}

fn volumes(children: [&str; 4]) -> [String; 4] {
    children.map(|it| format!("{{ volume {{ name = a1 share {{ host = a1 {it}}} }} }}"))
}

#[test]
fn siblings_go_through_their_steps_in_one_block() {
    let both = "mode = a1 path = a1 ";
    assert_eq!(specs(&object(&target()).bodies), volumes([both, "", both, "mode = b1 path = b1 "]));
}

#[test]
fn a_child_that_the_block_needs_stays_and_still_changes() {
    let mut target = target();
    field(&mut target, "share").hint.needs = Some(vec!["mode".to_owned()]);
    let both = "mode = a1 path = a1 ";
    assert_eq!(specs(&object(&target).bodies), volumes([both, "mode = a1 ", both, "mode = b1 path = b1 "]));
}

#[rstest]
#[case::hinted(|it: &mut Target| field(it, "share.path").hint.own = Some(Isolation::Block))]
#[case::another_name_in_the_api(|it: &mut Target| field(it, "share.path").is_renamed = true)]
#[case::brings_a_third(|it: &mut Target| field(it, "share.path").hint.with = json!({"user": "x"}).as_object().cloned())]
#[case::alternatives(|it: &mut Target| field(it, "share").hint.one_of = Some(path("mode.path")))]
#[case::asks_for_a_value_of_the_other(|it: &mut Target| {
    field(it, "share").hint.needs = Some(path("mode"));
    field(it, "share.path").hint.with = json!({"mode": "x"}).as_object().cloned();
})]
fn a_case_that_could_disturb_its_sibling_has_a_block_of_its_own(#[case] change: fn(&mut Target)) {
    let mut target = target();
    change(&mut target);
    assert_eq!(specs(&object(&target).bodies)[0].matches("volume {").count(), 2);
}

#[test]
fn the_first_copy_of_a_field_has_a_block_of_its_own() {
    let mut generator = Generator::default();
    let copies = [(); 2].map(|()| generator.cases(&target(), &path("spec.volume.share.mode"))[0].may_share_block);
    assert_eq!(copies, [false, true]);
}

/// The number of candidates of each case, or `None` if it has to run again in a block of its own.
#[rstest]
#[case::nothing(None, &["mode", "path"], [Some(0), Some(0)])]
#[case::no_effect_of_its_own(None, &["mode"], [Some(0), None])]
#[case::in_one_field(Some("share/path"), &["mode", "path"], [Some(0), Some(1)])]
#[case::in_the_block(Some("share/user"), &["mode", "path"], [None, None])]
#[case::around_the_block(Some("name"), &["mode", "path"], [Some(1), Some(1)])]
fn what_happens_in_a_shared_block_goes_to_its_field(
    #[case] leftover: Option<&str>,
    #[case] effects: &[&str],
    #[case] expected: [Option<usize>; 2],
) {
    let change =
        |name| Change { path: format!("/spec/volumes/0/share/{name}"), had_value: true, value: Some(true.into()) };
    let step = Step {
        plan: PlanKind::Update,
        refuses_the_move: false,
        forced: Vec::new(),
        changed: effects.iter().map(change).collect(),
    };
    let finding = |at| Finding {
        path: Some(format!("/spec/volumes/0/{at}").into()),
        ..Finding::of_error(Invariant::Removal, 2, "")
    };
    let observed =
        ObjectOutcome { steps: vec![step; 4], findings: Vec::from_iter(leftover.map(finding)), ..Default::default() };
    let count = |review| match review {
        Review::Settled(settled) => Some(settled.candidates.len()),
        Review::Mixed => None,
        other => panic!("{other:?}"),
    };
    assert_eq!(Vec::from_iter(review(&object(&target()), &observed, &[]).unwrap().into_iter().map(count)), expected);
}

#[test]
fn the_blocks_of_a_list_are_spread_over_the_objects() {
    let fields = ["grace", "policy", "volume.share.mode", "volume.share.path"];
    let cases = fields.map(|name| Case::new(&path(&format!("spec.{name}")), CaseKind::Values));
    assert_eq!(Vec::from_iter(pack(build_all(&target(), &cases)).iter().map(|it| it.cases.len())), [2, 2]);
}
