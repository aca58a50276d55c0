//! Decides which kinds of case a sweep runs, from `--case` and from what a known-failures file was blessed with.

use std::collections::BTreeSet;

use tfconform_core::error::InputError;
use tfconform_sweep::{CaseType, Naming};

/// What one `--case` names.
pub(super) fn parse(name: &str) -> Result<BTreeSet<CaseType>, InputError> {
    if name == "all" { Ok(CaseType::ALL.into()) } else { Ok([name.parse()?].into()) }
}

/// `blessed` holds the kinds that the known-failures file names, if there is a file. The options add to those.
pub(super) fn choose(
    blessed: Option<&BTreeSet<String>>,
    asked: &[BTreeSet<CaseType>],
) -> Result<(BTreeSet<CaseType>, Naming), InputError> {
    if blessed.is_none() && asked.is_empty() {
        return Ok((CaseType::ALL.into(), Naming::ByCause));
    }
    let mut types = blessed.into_iter().flatten().map(|name| name.parse()).collect::<Result<BTreeSet<_>, _>>()?;
    types.extend(asked.iter().flatten());
    let naming = if types.is_empty() { Naming::FirstRelease } else { Naming::ByCause };
    types.extend(CaseType::BASIC);
    Ok((types, naming))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::by_default(None, &[], "values empty zero order omitted edits manifest write-only requests unusable retarget", Naming::ByCause)]
    #[case::fewer(None, &["values"], "values empty", Naming::ByCause)]
    #[case::a_file_that_does_not_say(Some(""), &[], "values empty", Naming::FirstRelease)]
    #[case::beyond_such_a_file(Some(""), &["zero"], "values empty zero", Naming::ByCause)]
    #[case::a_file_that_says(Some("values order"), &["zero"], "values empty zero order", Naming::ByCause)]
    fn the_options_add_to_the_file(
        #[case] blessed: Option<&str>,
        #[case] asked: &[&str],
        #[case] expected: &str,
        #[case] naming: Naming,
    ) {
        let blessed = blessed.map(|names| names.split_whitespace().map(str::to_owned).collect());
        let asked: Vec<_> = asked.iter().map(|name| parse(name).unwrap()).collect();
        let expected = expected.split(' ').map(|name| name.parse().unwrap()).collect();
        assert_eq!(choose(blessed.as_ref(), &asked).unwrap(), (expected, naming));
    }

    #[test]
    fn a_kind_that_this_version_lacks_is_refused() {
        let error = choose(Some(&["zeroes".to_owned()].into()), &[]).unwrap_err();
        assert_eq!(error.hint.unwrap(), "did you mean `zero`?");
    }
}
