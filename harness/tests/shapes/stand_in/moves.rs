//! Moves a state to a `_v1` type, which the real provider refuses. A flaw makes the move go wrong.

use bytes::Bytes;
use rmpv::Value as Packed;
use tfconform_runner::protobuf;

use super::changes::Changes;
use super::message::{bytes, number, with_bytes, with_number};
use super::values::with_values;
use super::with_state;
use crate::relay::Handling;

/// The one type without changes that takes a move. It costs the least to test.
const CONFIG_MAP: &str = "kubernetes_config_map_v1";
/// The fields of the answers to a move and to a read. A request to read has the private data there too.
const STATE: u32 = 1;
const PRIVATE: u32 = 3;
/// The private data of a moved state, by which a read knows it.
const MOVED: &str = r#"{"moved":true}"#;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Flaw {
    /// The next read fails.
    GarblesId,
    /// It goes back to its default. The object does not have this value, so the move plans an update.
    LosesWaitFlag,
    /// No read brings it back either, so the move plans a replacement.
    LosesName,
    /// The answer has no state and no error.
    LosesAll,
}

impl Flaw {
    fn spoil(self, state: &mut Packed) {
        match self {
            Self::GarblesId => *member(state, "id") = "a/b/c".into(),
            Self::LosesWaitFlag => *member(state, "wait_for_rollout") = true.into(),
            Self::LosesAll => *state = Packed::Nil,
            Self::LosesName => {
                let Packed::Array(metadata) = member(state, "metadata") else { panic!("it has no metadata") };
                *member(&mut metadata[0], "name") = Packed::Nil;
            }
        }
    }
}

fn member<'a>(object: &'a mut Packed, name: &str) -> &'a mut Packed {
    let Packed::Map(members) = object else { panic!("{object} is no object") };
    &mut members.iter_mut().find(|(key, _)| key.as_str() == Some(name)).unwrap().1
}

/// A type and its `_v1` twin have one schema in the real provider, so it can upgrade the state of one as the other's.
pub fn handle(flaw: Option<Flaw>, request: &Bytes) -> Handling {
    const SOURCE_VERSION: u32 = 3;
    const SOURCE_STATE: u32 = 4;
    const TARGET_TYPE: u32 = 5;
    let target = protobuf::text(request, TARGET_TYPE);
    let changes = Changes::of(&target);
    if changes.is_none() && target != CONFIG_MAP {
        return Handling::Pass;
    }
    let upgrade = with_bytes(Bytes::new(), 1, target);
    let upgrade = with_number(upgrade, 2, number(request, SOURCE_VERSION));
    let upgrade = with_bytes(upgrade, 3, bytes(request, SOURCE_STATE));
    Handling::rewrite("UpgradeResourceState", upgrade, move |mut answer| {
        if let Some(changes) = changes {
            answer = with_state(answer, changes);
        }
        match flaw {
            Some(Flaw::LosesAll) => Bytes::new(),
            Some(flaw) => with_bytes(with_values(answer, &[STATE], |state| flaw.spoil(state)), PRIVATE, MOVED),
            None => answer,
        }
    })
}

/// `None` if the read is to be like any other.
pub fn read(flaw: Option<Flaw>, method: &str, request: &Bytes) -> Option<Handling> {
    let Some(flaw @ Flaw::LosesName) = flaw else { return None };
    let spoil = move |answer| with_values(answer, &[STATE], |state| flaw.spoil(state));
    (bytes(request, PRIVATE) == MOVED).then(|| Handling::rewrite(method, request.clone(), spoil))
}
