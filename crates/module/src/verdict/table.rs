//! The one place that decides what a failed plan or apply of a module means.

/// Where a trial failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    /// At a first step that is another trial's business.
    Start,
    /// In the earlier revision.
    Earlier,
    /// With the inputs that the trial is about, from no state.
    FromNoState,
    /// In the plan after the first apply, with nothing changed.
    NextPlan,
    /// In a change to inputs or a revision that work from no state.
    Change,
}

/// Who chose the inputs that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Chooser {
    /// By a variable file or `--var`.
    User,
    /// The module needs no input, and got none.
    Defaults,
    Example,
    /// The module offers them: a switch, an input given or left out, or its defaults beside made-up required inputs.
    Module,
    /// A set that has a trial of its own, or an object without a field that may be required.
    Harness,
}

/// What the error may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// An input whose value is made up.
    Guess,
    /// A `validation` or a condition that the module has for just that.
    OwnRule,
    /// A mock's value, a data source, another version of a provider, or what the cluster lacks.
    Surroundings,
    /// A provider under test, which is not known to have been given anything wrong.
    Provider,
    /// The module's own text: the engine, a provider's validation or the API server calls it invalid.
    Module,
    /// The same, and a value for an optional input is known to mend it.
    Default,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    /// The checks have judged it.
    AsJudged,
    /// A finding of the module's.
    Finding,
    Skip,
    NoVerdict,
}

pub(super) fn ruling(moment: Moment, chooser: Chooser, cause: Cause) -> Ruling {
    let is_vouched_for = matches!(chooser, Chooser::User | Chooser::Defaults);
    let unproven = match cause {
        Cause::Guess => Ruling::Skip,
        Cause::OwnRule if chooser == Chooser::Defaults => Ruling::Skip,
        _ if is_vouched_for => Ruling::NoVerdict,
        _ => Ruling::Skip,
    };
    match (moment, chooser, cause) {
        (Moment::Start, ..) => Ruling::Skip,
        (Moment::Change | Moment::NextPlan, _, Cause::Provider) => Ruling::AsJudged,
        (Moment::Change, ..) => Ruling::Finding,
        (Moment::Earlier, ..) | (_, Chooser::Harness, _) => unproven,
        (Moment::NextPlan, _, Cause::Module | Cause::OwnRule) | (_, _, Cause::Default) => Ruling::Finding,
        (_, Chooser::User, _) => unproven,
        (_, _, Cause::Module) | (_, Chooser::Example, Cause::OwnRule) => Ruling::Finding,
        _ => unproven,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first row that fits decides. The columns are the moment, the chooser and the cause, and `*` is any.
    const TABLE: [(&str, Ruling); 16] = [
        ("Start       *        *", Ruling::Skip),
        ("Change      *        Provider", Ruling::AsJudged),
        ("Change      *        *", Ruling::Finding),
        ("NextPlan    *        Provider", Ruling::AsJudged),
        ("*           Harness  *", Ruling::Skip),
        ("*           *        Guess", Ruling::Skip),
        ("NextPlan    *        Module|OwnRule|Default", Ruling::Finding),
        ("*           Defaults OwnRule", Ruling::Skip),
        ("Earlier     User|Defaults *", Ruling::NoVerdict),
        ("Earlier     *        *", Ruling::Skip),
        ("FromNoState *        Default", Ruling::Finding),
        ("*           User     *", Ruling::NoVerdict),
        ("FromNoState *        Module", Ruling::Finding),
        ("FromNoState Example  OwnRule", Ruling::Finding),
        ("*           Defaults *", Ruling::NoVerdict),
        ("*           *        *", Ruling::Skip),
    ];

    #[test]
    fn each_failure_has_the_ruling_of_the_table() {
        for moment in [Moment::Start, Moment::Earlier, Moment::FromNoState, Moment::NextPlan, Moment::Change] {
            for chooser in [Chooser::User, Chooser::Defaults, Chooser::Example, Chooser::Module, Chooser::Harness] {
                for cause in
                    [Cause::Guess, Cause::OwnRule, Cause::Surroundings, Cause::Provider, Cause::Module, Cause::Default]
                {
                    let row = [format!("{moment:?}"), format!("{chooser:?}"), format!("{cause:?}")];
                    let has = |(column, own): (&str, &String)| column == "*" || column.split('|').any(|it| it == own);
                    let (_, expected) = TABLE.iter().find(|(it, _)| it.split_whitespace().zip(&row).all(has)).unwrap();
                    assert_eq!(ruling(moment, chooser, cause), *expected, "{row:?}");
                }
            }
        }
    }
}
