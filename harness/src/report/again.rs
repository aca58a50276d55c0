//! The command that runs one scenario again, made from the options that the user gave.

use std::collections::BTreeSet;

use clap::parser::ValueSource;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::verdict::{Results, ScenarioResult};

/// Options that choose among the scenarios or say where results go, and change no verdict.
const NOT_REPEATED: [&str; 10] =
    ["filter", "exact", "tag", "shard", "out", "bless", "fail-fast", "jobs", "keep", "verbose"];
/// Options that say what a scenario file runs on. The others make scenarios, from a module or from a schema.
const FOR_A_FILE: [&str; 15] = [
    "provider",
    "old",
    "new",
    "engine",
    "cluster",
    "context",
    "image",
    "kind-config",
    "timeout",
    "fresh-provider",
    "offline",
    "check",
    "upgrade-from",
    "rules",
    "known-failures",
];

/// A command line, as it was given.
#[derive(Clone, Default)]
pub(crate) struct Invocation {
    command: String,
    paths: Vec<String>,
    options: Vec<Given>,
}

#[derive(Clone)]
struct Given {
    name: String,
    /// `None` for a flag.
    value: Option<String>,
}

impl Invocation {
    pub fn new(program: &clap::Command, matches: &clap::ArgMatches) -> Self {
        let Some((name, matches)) = matches.subcommand() else { return Self::default() };
        let mut invocation = Self { command: name.to_owned(), ..Self::default() };
        for argument in program.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments) {
            let id = argument.get_id().as_str();
            if matches.value_source(id).is_none_or(|source| source == ValueSource::DefaultValue) {
                continue;
            }
            let values = matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy().into_owned());
            match argument.get_long() {
                None => invocation.paths.extend(values),
                Some(name) if NOT_REPEATED.contains(&name) => {}
                Some(name) if argument.get_action().takes_values() => {
                    invocation.options.extend(values.map(|value| Given { name: name.to_owned(), value: Some(value) }));
                }
                Some(name) => invocation.options.push(Given { name: name.to_owned(), value: None }),
            }
        }
        invocation
    }

    /// `earlier` are the providers of the run's `upgrade` check, which a known-failures file may have named.
    ///
    /// Returns `None` where no scenario stands for the result, as for a whole type of a sweep.
    pub fn again(&self, result: &ScenarioResult, run: &Results, earlier: &[&str]) -> Option<String> {
        let is_sweep = self.command == "sweep";
        if let Some(broken) = result.findings.iter().find(|finding| finding.invariant == Invariant::Compatible) {
            return Some(self.comparing_again(broken.field.as_deref()?));
        }
        let command = match self.command.as_str() {
            _ if result.file.is_empty() => return None,
            "sweep" if run.builds.is_some() => "compare",
            "sweep" => "run",
            command @ ("run" | "module" | "compare") => command,
            _ => return None,
        };
        let is_of_module = command == "module" || result.tags.iter().any(|tag| tag == tfconform_module::TAG);
        let has_file = is_sweep || !(is_of_module || self.paths.is_empty());
        let mut options = self.options.clone();
        let mut paths = self.paths.clone();
        if has_file {
            options.retain(|given| FOR_A_FILE.contains(&given.name.as_str()));
            paths = vec![result.file.clone()];
        } else {
            options.push(Given::new("filter", &result.scenario));
            options.push(Given { name: "exact".to_owned(), value: None });
        }
        // Without the file, known findings would come back as new. A sweep's file lists more than `run` can show.
        let has_known = result.findings.iter().any(|finding| finding.known.is_some());
        let needs_gate = run.known_failures.is_some() && (has_known || result.gate.is_some() || !result.is_whole());
        if is_sweep && result.gate.is_some() && run.builds.is_none() {
            return None;
        }
        if is_sweep || (run.known_failures.is_some() && !needs_gate) {
            options.retain(|given| !["known-failures", "check", "upgrade-from"].contains(&given.name.as_str()));
            options.extend(checks_of(result, run, earlier, is_sweep));
        }

        let mut words = vec!["tfconform".to_owned(), command.to_owned()];
        words.extend(
            paths.iter().map(|path| if path.starts_with('-') { quote(&format!("./{path}")) } else { quote(path) }),
        );
        words.extend(options.iter().map(Given::words));
        Some(words.join(" "))
    }

    /// Only a sweep shows a finding of `compatible`, so it is run again on the type that has the field.
    fn comparing_again(&self, field: &str) -> String {
        let mut options = self.options.clone();
        let r#type = field.split('.').next().unwrap_or(field);
        let is_narrowed = options.iter().any(|given| ["resource", "crd", "field"].contains(&given.name.as_str()));
        if !is_narrowed && !["data", "provider"].contains(&r#type) {
            options.push(Given::new("resource", r#type));
        }
        let words: Vec<String> = options.iter().map(Given::words).collect();
        format!("tfconform sweep {}", words.join(" "))
    }
}

/// The options that turn on the checks of a result's findings, in place of a known-failures file or a sweep.
fn checks_of(result: &ScenarioResult, run: &Results, earlier: &[&str], is_sweep: bool) -> Vec<Given> {
    let failed = result.findings.iter().map(|finding| finding.invariant);
    let mut checks: BTreeSet<_> = failed.filter(|check| check.is_optional()).collect();
    if result.gate.is_some() || !result.is_whole() {
        checks.extend(result.checks.iter());
    }
    let mut options: Vec<_> = checks.iter().map(|check| Given::new("check", &check.to_string())).collect();
    let had_default_checks = !is_sweep && run.left_out.iter().all(|check| *check == Invariant::Upgrade);
    if checks.is_empty() && !had_default_checks {
        options.push(Given::new("check", Checks::CORE));
    }
    if checks.contains(&Invariant::Upgrade) {
        options.extend(earlier.iter().map(|provider| Given::new("upgrade-from", provider)));
    }
    options
}

impl Given {
    fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: Some(value.to_owned()) }
    }

    /// An input's value and an address with a login or a query may be secret, so the reader has to fill those in.
    fn words(&self) -> String {
        let Self { name, value } = self;
        let Some(value) = value else { return format!("--{name}") };
        match (name.as_str(), value.split_once('='), value.rsplit_once('=')) {
            ("var", Some((input, _)), _) => format!("--var {}=<VALUE>", quote(input)),
            ("source", _, Some((address, folder))) if address.contains(['@', '?']) => {
                format!("--source <ADDRESS>={}", quote(folder))
            }
            _ if value.starts_with('-') => format!("--{name}={}", quote(value)),
            _ => format!("--{name} {}", quote(value)),
        }
    }
}

/// As one word of a shell.
pub(super) fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).map(String::from).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use tfconform_core::verdict::Builds;

    use super::*;
    use crate::report::samples::result;

    fn failed() -> ScenarioResult {
        result("web", "kubernetes@dev", &["/a"])
    }

    fn with_known() -> ScenarioResult {
        let mut result = result("web", "kubernetes@dev", &["/a", "/b"]);
        result.findings[0].known = Some("listed".into());
        result
    }

    fn failing(check: Invariant) -> ScenarioResult {
        let mut result = failed();
        result.findings[0].invariant = check;
        result
    }

    #[rstest]
    #[case::a_file(
        "run scenarios --provider ./terraform-provider-helm -j 2 --out o --shard 1/2 -v",
        failed(),
        "run scenarios/web.yaml --provider ./terraform-provider-helm"
    )]
    #[case::built_in("run --tag smoke --check core", failed(), "run --check core --filter web --exact")]
    #[case::a_gate("run s --known-failures k --bless", failed(), "run scenarios/web.yaml --check core")]
    #[case::beside_a_known_one("run s --known-failures k", with_known(), "run scenarios/web.yaml --known-failures k")]
    #[case::a_check_of_the_file(
        "run s --known-failures k",
        failing(Invariant::Drift),
        "run scenarios/web.yaml --check drift"
    )]
    #[case::upgrade(
        "run s --known-failures k",
        failing(Invariant::Upgrade),
        "run scenarios/web.yaml --check upgrade --upgrade-from helm@2.0.0"
    )]
    #[case::secrets(
        "module app --var key=a=b --source https://u:p@h/m=. --allow-code",
        failed(),
        "module app --var key=<VALUE> --source <ADDRESS>=. --allow-code --filter web --exact"
    )]
    #[case::quoted("module $(x) --var-file=-a", failed(), "module '$(x)' --var-file=-a --filter web --exact")]
    #[case::a_sweep(
        "sweep --resource a --budget 5m --engine tofu",
        failed(),
        "run scenarios/web.yaml --engine tofu --check core"
    )]
    #[case::two_sweeps(
        "sweep --old helm=a --new helm=b",
        failed(),
        "compare scenarios/web.yaml --old 'helm=a' --new 'helm=b' --check core"
    )]
    fn a_result_is_run_again_as_it_was(#[case] line: &str, #[case] result: ScenarioResult, #[case] expected: &str) {
        let program = crate::cli::command();
        let matches = program.clone().try_get_matches_from(format!("tfconform {line}").split(' ')).unwrap();
        let run = Results {
            known_failures: line.contains("--known-failures").then(|| "k".to_owned()),
            builds: line.contains("--old").then(|| Builds { old: "a".into(), new: "b".into() }),
            left_out: vec![Invariant::Wait],
            ..Results::default()
        };
        let again = Invocation::new(&program, &matches).again(&result, &run, &["helm@2.0.0"]).unwrap();
        assert_eq!(again, format!("tfconform {expected}"));
        program.try_get_matches_from(shlex::split(&again).unwrap()).unwrap();
    }
}
