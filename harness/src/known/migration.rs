//! Gives a file of an earlier format the meaning that it had, in the terms of today's format.
//!
//! A signature that lacks a part covers nothing until a blessing completes it.

use semver::Comparator;
use tfconform_core::invariant::Checks;
use tfconform_core::spec::version::Range;
use tfconform_core::verdict::fact::Fact;

use super::scope::Scope;

/// `ranges` has the versions of each entry.
pub(super) fn migrate(scope: &mut Scope, ranges: Vec<&mut Range>, format: u32) {
    // Without `checks`, the entries were blessed with the nine alone. A file with no entry says nothing.
    if format < 3 && !ranges.is_empty() {
        scope.checks.get_or_insert_with(Checks::default);
    }
    if format == 1 {
        ranges.into_iter().for_each(|range| *range = as_cargo_reads(range));
    }
}

/// Formats 2 and 3 have a whole sentence in `error`, and no `kind`.
pub(super) fn with_kind(mut fact: Fact) -> Fact {
    if let Fact::Finding(signature) = &mut fact {
        signature.read_its_sentence();
    }
    fact
}

/// Format 1 read a short version after `>`, `<=` and `~>` as Cargo does, and not as Terraform does.
fn as_cargo_reads(range: &Range) -> Range {
    let condition = |written: &str| {
        let (operator, number) = written.split_at(written.find(char::is_alphanumeric)?);
        let Comparator { major, minor, patch, .. } = format!(">={}", number.trim_start_matches('v')).parse().ok()?;
        let next = match (minor, patch) {
            (None, _) => major.checked_add(1)?.to_string(),
            (Some(minor), None) => format!("{major}.{}", minor.checked_add(1)?),
            (Some(_), Some(_)) => return None,
        };
        match (operator.trim(), minor) {
            (">", _) => Some(format!(">={next}")),
            ("<=", _) => Some(format!("<{next}")),
            ("~>", Some(minor)) if major == 0 => Some(format!("~> 0.{minor}.0")),
            _ => None,
        }
    };
    let all = |all: &str| all.split(", ").map(|it| condition(it).unwrap_or(it.into())).collect::<Vec<_>>().join(", ");
    let text = range.to_string().split(" || ").map(all).collect::<Vec<_>>().join(" || ");
    text.try_into().unwrap_or_else(|_| range.clone())
}

#[cfg(test)]
mod tests {
    use tfconform_core::spec::version::Version;

    use super::*;

    #[test]
    fn a_range_of_format_1_keeps_the_meaning_that_cargo_gives_it() {
        let versions = (0..64).map(|n| semver::Version::new(n / 16, n / 4 % 4, n % 4));
        for operator in [">", ">=", "<", "<=", "=", "~>", "^", "~"] {
            for number in ["0", "2", "0.0", "0.1", "2.1", "0.1.1", "2.1.1"] {
                let pessimistic = if number.len() < 5 { "^" } else { "~" };
                let cargo: Comparator = format!("{}{number}", operator.replace("~>", pessimistic)).parse().unwrap();
                let range = as_cargo_reads(&format!("9.0.0 || <9, {operator} {number}").try_into().unwrap());
                for version in versions.clone() {
                    let is_inside = range.contains(&Version::Release(version.clone()));
                    assert_eq!(is_inside, cargo.matches(&version), "{cargo} {version}");
                }
            }
        }
    }
}
