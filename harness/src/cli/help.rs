//! What `-h` shows of each command: its common options and an example. `--help` has every option.

use clap::Command;

/// The headings of `--help` that several commands share.
pub(super) const TOOLS: &str = "Provider and engine";
pub(super) const SCENARIOS: &str = "Which scenarios";
pub(super) const CLUSTERS: &str = "Clusters";
pub(super) const RUNNING: &str = "Running";
pub(super) const REPORTS: &str = "Reports and gating";

struct ShortHelp {
    command: &'static str,
    options: &'static [&'static str],
    examples: &'static [&'static str],
}

const SHORT_HELP: [ShortHelp; 8] = [
    ShortHelp {
        command: "run",
        options: &["provider", "filter", "check", "known-failures", "bless"],
        examples: &[
            "run scenarios/ --provider ./terraform-provider-kubernetes",
            "run --provider kubernetes@3.1.0 --known-failures known-failures.yaml --bless",
        ],
    },
    ShortHelp {
        command: "module",
        options: &["var-file", "from", "provider", "check", "known-failures", "bless"],
        examples: &["module --var-file production.tfvars", "module modules/app --from git:main"],
    },
    ShortHelp {
        command: "compare",
        options: &["old", "new", "filter", "check"],
        examples: &["compare --old kubernetes@3.1.0 --new ./terraform-provider-kubernetes"],
    },
    ShortHelp {
        command: "bisect",
        options: &["from", "to", "check"],
        examples: &["bisect bug.yaml --from 2.12.0 --to 3.1.0"],
    },
    ShortHelp {
        command: "sweep",
        options: &["resource", "field", "budget", "provider", "old", "new"],
        examples: &[
            "sweep --resource kubernetes_cluster_role_v1",
            "sweep --old kubernetes@3.1.0 --new ./terraform-provider-kubernetes --budget 5m",
        ],
    },
    ShortHelp { command: "report", options: &["out"], examples: &["report shard-1 shard-2 --out merged"] },
    ShortHelp { command: "check", options: &["filter", "tag"], examples: &["check scenarios/"] },
    ShortHelp { command: "list", options: &["filter", "tag"], examples: &["list --tag smoke"] },
];

/// Takes the rarer options out of each command's `-h`, and adds its examples.
pub(super) fn shorten(mut program: Command) -> Command {
    for help in &SHORT_HELP {
        let examples: String = help.examples.iter().map(|example| format!("\n  tfconform {example}")).collect();
        program = program.mut_subcommand(help.command, |command| {
            let command = command.mut_args(|argument| {
                let is_rare = argument.get_long().is_some_and(|name| !help.options.contains(&name));
                argument.hide_short_help(is_rare)
            });
            command.after_help(format!("Examples:{examples}"))
        });
    }
    program
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::command;

    #[test]
    fn the_short_help_has_its_options_and_the_long_help_has_all_under_a_heading() {
        for help in &SHORT_HELP {
            let mut command = command().find_subcommand(help.command).unwrap().clone();
            let options: Vec<_> =
                command.get_arguments().filter(|it| !it.is_positional() && !it.is_hide_set()).cloned().collect();
            let short = command.render_help().to_string();
            let long = command.render_long_help().to_string();
            let offers = |text: &str, name: &str| {
                text.lines().any(|line| line.split_whitespace().take(2).any(|word| word == format!("--{name}")))
            };
            assert!(help.options.iter().all(|name| offers(&short, name)), "{short}");
            assert!(short.lines().count() < 36, "{short}");
            for option in options {
                let name = option.get_long().unwrap();
                assert!(offers(&long, name) && option.get_help_heading().is_some(), "{name}: {long}");
            }
        }
    }

    #[test]
    fn each_example_parses() {
        for example in SHORT_HELP.iter().flat_map(|help| help.examples) {
            command().try_get_matches_from(format!("tfconform {example}").split(' ')).unwrap();
        }
    }

    #[test]
    fn module_defaults_to_the_working_folder() {
        let matches = command().try_get_matches_from(["tfconform", "module"]).unwrap();
        let paths = matches.subcommand_matches("module").unwrap().get_raw("paths").unwrap();
        assert_eq!(paths.collect::<Vec<_>>(), ["."]);
    }
}
