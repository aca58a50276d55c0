//! One way in which two builds part on one trial.

use serde_json::{Value, json};
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::Occasion;
use tfconform_core::verdict::{Finding, Kind};

use crate::cases::target::Target;
use crate::causes::blame::named_field;
use crate::schema::path::names;

/// In what they part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    /// One fails or crashes, and the other does not. The words of an error do not count.
    Failure(Occasion),
    /// The planned action, or the attributes that bring it about.
    Plan(Occasion),
    Objects(Occasion),
    State(Occasion),
    Requests(Occasion),
    /// After a create, a computed attribute has a value only with the old build.
    Unfilled,
    /// A run for the optional checks has this finding with only one of them.
    Finding(Invariant, Kind),
}

impl Sign {
    pub fn occasion(&self) -> Option<Occasion> {
        match self {
            Self::Failure(it) | Self::Plan(it) | Self::Objects(it) | Self::State(it) | Self::Requests(it) => Some(*it),
            Self::Unfilled => Some(Occasion::Apply),
            Self::Finding(..) => None,
        }
    }

    /// Whether it can lead to a verdict. The others only say that the builds have other code there.
    pub fn is_telling(&self) -> bool {
        !matches!(self, Self::Requests(_) | Self::State(Occasion::Apply | Occasion::Destroy))
    }

    /// The optional check that judges what it is about.
    pub fn check(&self) -> Option<Invariant> {
        if let Self::Finding(check, _) = self {
            return check.is_optional().then_some(*check);
        }
        match self.occasion()? {
            Occasion::Import => Some(Invariant::Import),
            Occasion::DataSource => Some(Invariant::DataSource),
            Occasion::Drift | Occasion::Deleted => Some(Invariant::Drift),
            Occasion::FailedApply | Occasion::FailedRefresh | Occasion::FailedDestroy => Some(Invariant::Recovery),
            Occasion::Apply | Occasion::Replan | Occasion::Handover | Occasion::Destroy => None,
        }
    }

    /// For a reader, such as `the state after an apply`.
    pub fn describe(&self) -> String {
        let (what, occasion) = match self {
            Self::Finding(check, _) => return format!("a finding of {check}"),
            Self::Failure(occasion) => ("the success", occasion),
            Self::Plan(occasion) => ("the plan", occasion),
            Self::Objects(occasion) => ("the objects", occasion),
            Self::State(occasion) => ("the state", occasion),
            Self::Unfilled => ("the state", &Occasion::Apply),
            Self::Requests(occasion) => ("the requests", occasion),
        };
        format!("{what} of {}", in_words(*occasion))
    }
}

pub(super) fn in_words(occasion: Occasion) -> &'static str {
    match occasion {
        Occasion::Apply => "an apply",
        Occasion::Replan => "the refresh after an apply",
        Occasion::Handover => "a refresh of the old build's state",
        Occasion::Import => "an import",
        Occasion::Drift => "a refresh after someone else's change",
        Occasion::DataSource => "a read of the data source",
        Occasion::FailedApply => "an apply whose requests fail",
        Occasion::FailedRefresh => "a refresh whose requests fail",
        Occasion::Destroy => "a destroy",
        Occasion::FailedDestroy => "a destroy whose requests fail",
        Occasion::Deleted => "a refresh after the object is deleted",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Difference {
    /// Counts from 0.
    pub step: usize,
    pub sign: Sign,
    /// The names that lead to it in the resource or in the object, without positions. It may be empty.
    pub path: Vec<String>,
    /// For objects, the object and the JSON pointer.
    pub place: Option<(String, String)>,
    /// What each build has there. Null stands for nothing.
    pub old: Value,
    pub new: Value,
    /// The new build's error.
    pub error: Option<String>,
    /// Whether it is in what a data source gives, although the builds made the same objects.
    pub is_only_read: bool,
}

impl Difference {
    pub fn new(step: usize, sign: Sign, path: Vec<String>, old: Value, new: Value) -> Self {
        Self { step, sign, path, place: None, old, new, error: None, is_only_read: false }
    }

    /// Whether another trial shows the same thing, perhaps at another step and with other values.
    pub fn is_like(&self, other: &Self) -> bool {
        let has_a_direction =
            matches!(self.sign, Sign::Failure(_) | Sign::Finding(..) | Sign::State(Occasion::DataSource));
        self.sign == other.sign && self.path == other.path && (!has_a_direction || self.goes_the_way_of(other))
    }

    /// Whether the same build lacks the value, fails, or plans an action.
    pub fn goes_the_way_of(&self, other: &Self) -> bool {
        match self.sign {
            Sign::Failure(_) | Sign::Plan(_) => self.old == other.old && self.new == other.new,
            _ => self.old.is_null() == other.old.is_null() && self.new.is_null() == other.new.is_null(),
        }
    }

    /// Whether another run of the same trial shows it, with the very same value from the old build. A value that only
    /// the new build varies is no noise.
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        self.is_like(other) && self.old == other.old
    }

    /// Whether both are about one path, on one occasion of one step.
    pub fn is_in_the_place_of(&self, other: &Self) -> bool {
        let is_same_occasion = self.sign.occasion().is_some() && self.sign.occasion() == other.sign.occasion();
        self.step == other.step && self.path == other.path && (is_same_occasion || self.sign == other.sign)
    }

    /// Whether only the new build crashes.
    pub fn is_a_new_crash(&self) -> bool {
        matches!(self.sign, Sign::Failure(_)) && self.new == json!(Kind::CRASH)
    }

    /// The path of the field that it points at. One that no case sets, such as `id`, only follows from others.
    pub fn field(&self, target: &Target) -> Option<Vec<String>> {
        if self.sign == Sign::Unfilled {
            return Some(self.path.clone());
        }
        named_field(target, &self.path).filter(|path| target.skipped(path).is_none())
    }
}

/// The names in a finding's path.
pub(super) fn path_of(finding: &Finding) -> Vec<String> {
    finding.path.as_deref().map_or(Vec::new(), names)
}

/// Whether two builds have the same finding. A provider may word an error as it likes, so what the API server answered
/// stands in for the words.
pub(super) fn is_same_finding(one: &Finding, other: &Finding) -> bool {
    let refusals = |finding: &Finding| -> Vec<u16> {
        let mut codes: Vec<u16> = finding.requests.iter().filter(|it| !it.succeeded()).map(|it| it.status).collect();
        codes.sort_unstable();
        codes.dedup();
        codes
    };
    let [mut ours, mut theirs] = [one, other].map(Finding::signature);
    ours.error = None;
    theirs.error = None;
    one.step == other.step && ours == theirs && (one.path.is_some() || refusals(one) == refusals(other))
}

/// Whether two findings say the same, at whatever step and of whatever resource.
pub(super) fn is_same_fault(one: &Finding, other: &Finding) -> bool {
    one.invariant == other.invariant && one.kind == other.kind && path_of(one) == path_of(other)
}

/// The findings of optional checks that only one of the builds has, and those that keep the checks from running.
pub(super) fn of_findings(old: &[Finding], new: &[Finding]) -> Vec<Difference> {
    let only = |own: &[Finding], other: &[Finding], [old, new]: [Value; 2]| -> Vec<Difference> {
        let counted = own.iter().filter(|it| it.invariant.is_optional() || it.invariant.is_fatal());
        let lacked = counted.filter(|it| !other.iter().any(|theirs| is_same_finding(it, theirs)));
        let difference = |finding: &Finding| {
            let sign = Sign::Finding(finding.invariant, finding.kind.clone());
            Difference::new(finding.step.saturating_sub(1), sign, path_of(finding), old.clone(), new.clone())
        };
        lacked.map(difference).collect()
    };
    [only(new, old, [Value::Null, true.into()]), only(old, new, [true.into(), Value::Null])].concat()
}
