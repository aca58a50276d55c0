//! `--check` and `--upgrade-from`: which of the optional checks a command makes.

use std::path::PathBuf;

use tfconform_core::error::InputError;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::rules::Rules;
use tfconform_core::scenario::Source;
use tfconform_runner::files::Disk;

use crate::known::{EarlierProvider, Scope};

// Flatten this into a command, and pass it to `Session::context` with the command's default.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Checks")]
pub(crate) struct CheckOptions {
    /// Beside the core checks, only this one, such as drift or unknown, or `core` for no other;
    /// repeat for more [default: all, or those of the known-failures file]
    #[arg(long = "check", value_name = "NAME", value_parser = Checks::named)]
    pub named: Vec<Checks>,
    /// Also check that state made by this earlier provider gives an empty plan; repeat for more
    #[arg(long, value_name = "SPEC")]
    pub upgrade_from: Vec<EarlierProvider>,
    /// A file of further rules for these checks, such as the form of an import id; repeat for more
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
}

impl CheckOptions {
    pub fn rules(&self) -> Result<Rules, InputError> {
        let mut all = Rules::default();
        for path in &self.rules {
            all.extend(Rules::parse(&Disk.document(path)?)?);
        }
        Ok(all)
    }

    /// The optional checks that the options ask for by name.
    pub fn asked(&self) -> Checks {
        let upgrade = self.upgrade_from.first().map(|_| Invariant::Upgrade);
        self.named.iter().flat_map(Checks::iter).chain(upgrade).collect()
    }

    /// The options add to what a known-failures file was `blessed` with. `default` applies where neither the
    /// file nor a `--check` says.
    pub fn scope(&self, blessed: &Scope, default: Checks) -> Result<Scope, InputError> {
        let uses_default = blessed.checks.is_none() && self.named.is_empty();
        let checks: Checks = if uses_default { default } else { self.named.iter().flat_map(Checks::iter).collect() };
        let names_upgrade = checks.includes(Invariant::Upgrade);
        let asked = Scope { checks: Some(checks), upgrade_from: self.upgrade_from.clone(), ..Scope::default() };
        let scope = blessed.union(&asked);
        if names_upgrade && scope.upgrade_from.is_empty() {
            return Err(
                InputError::new("the check `upgrade` needs an earlier provider").hint("give --upgrade-from SPEC")
            );
        }
        Ok(scope)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use rstest::rstest;

    use super::*;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        checks: CheckOptions,
    }

    /// The checks of a command whose default is `all`, with a file that was blessed with the options `blessed`.
    fn chosen(options: &str, blessed: Option<&str>) -> Result<String, String> {
        let parse = |text: &str| Command::try_parse_from(["x"].into_iter().chain(text.split_whitespace()));
        let blessed =
            blessed.map(|text| parse(text).unwrap().checks.scope(&Scope::default(), Checks::default()).unwrap());
        let options = parse(options).map_err(|error| error.to_string())?.checks;
        let scope = options.scope(&blessed.unwrap_or_default(), Checks::all()).map_err(|error| error.to_string())?;
        Ok(scope.all_checks().iter().map(|check| check.to_string()).collect::<Vec<_>>().join(" "))
    }

    #[rstest]
    #[case::default("", None, "faithful drift import neighbours recovery unknown sensitive data-source wait")]
    #[case::all(
        "--check all",
        Some(""),
        "faithful drift import neighbours recovery unknown sensitive data-source wait"
    )]
    #[case::in_place_of_the_default("--check import --check drift", None, "drift import")]
    #[case::only_the_nine("--check core", None, "")]
    #[case::one_of_the_nine("--check removal", None, "")]
    #[case::upgrade("--check drift --upgrade-from helm@2.17.0", None, "drift upgrade")]
    #[case::a_file_of_the_nine("", Some(""), "")]
    #[case::beyond_the_file("--check drift", Some("--check import"), "drift import")]
    #[case::upgrade_from_the_file("--check upgrade", Some("--upgrade-from helm@2.17.0"), "upgrade")]
    fn checks_are_chosen(#[case] options: &str, #[case] blessed: Option<&str>, #[case] checks: &str) {
        assert_eq!(chosen(options, blessed).unwrap(), checks);
    }

    #[rstest]
    #[case("--check upgrade", "give --upgrade-from")]
    #[case("--check neighbors", "did you mean `neighbours`?")]
    #[case("--upgrade-from helm@new", "not a version")]
    fn bad_options_are_refused(#[case] options: &str, #[case] message: &str) {
        assert!(chosen(options, None).unwrap_err().contains(message));
    }
}
