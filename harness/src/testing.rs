//! Scenarios as `cargo test` cases.
//!
//! The chosen scenarios run on a thread of their own, as `tfconform run` would run them, so that they share clusters.
//! Each test waits there for its scenario's results.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use clap::Parser;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::invariant::Checks;
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::{Exit, Outcome};
use tfconform_runner::run::Finished;
use tokio_util::sync::CancellationToken;

use crate::cli::checks::CheckOptions;
use crate::cli::jobs::{Unavoidable, run_all};
use crate::cli::options::{Reporting, Selection, Setup};
use crate::cli::session::Session;
use crate::known::{Catalogue, KnownFailures, WholeSuite};
use crate::report::{Console, explain};
use crate::suite::Loaded;

/// In an unoptimised build, the run of a module does not fit in a thread's default 2 MiB.
const STACK_BYTES: usize = 16 << 20;

/// Scenarios to run as tests, one test for each file.
///
/// Call it from a test target that has `harness = false`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     tfconform::Suite::at("scenarios").known_failures("known-failures.yaml").run()
/// }
/// ```
///
/// `TFCONFORM_PROVIDER`, `TFCONFORM_ENGINE`, `TFCONFORM_CLUSTER`, `TFCONFORM_CHECK` and `TFCONFORM_UPGRADE_FROM` take
/// what the options of `tfconform run` take, with commas between several values. The first three take the place of
/// the methods of their names, and the other two add to them.
#[derive(Debug)]
#[must_use = "a suite does nothing until it is run"]
pub struct Suite {
    path: Option<PathBuf>,
    known_failures: Option<PathBuf>,
    var_files: Vec<PathBuf>,
    /// More options of `tfconform run`, each with its value.
    options: Vec<(&'static str, String)>,
}

impl Suite {
    /// The scenario file at `path`, those below it, or the module there. Cargo runs tests in their package's folder.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..Self::built_in() }
    }

    /// The scenarios that come with tfconform.
    pub fn built_in() -> Self {
        Self { path: None, known_failures: None, var_files: Vec::new(), options: Vec::new() }
    }

    /// Expects the failures that this file lists. `TFCONFORM_BLESS=1` updates it.
    pub fn known_failures(self, file: impl Into<PathBuf>) -> Self {
        Self { known_failures: Some(file.into()), ..self }
    }

    /// Tests this provider, as `--provider` does: `"kubernetes@2.38.0"`, or a binary's path. Call it again for a matrix.
    pub fn provider(self, provider: &str) -> Self {
        self.with("provider", provider)
    }

    /// Runs on this engine, as `--engine` does: `"terraform@1.15.5"`, a name on PATH, or a path. Call it again for a matrix.
    pub fn engine(self, engine: &str) -> Self {
        self.with("engine", engine)
    }

    /// Runs on this cluster, as `--cluster` does: `"local@1.33"`, `"kind"` or the like. Call it again for a matrix.
    pub fn cluster(self, cluster: &str) -> Self {
        self.with("cluster", cluster)
    }

    /// Gives a module this file of inputs, as `--var-file` does. Call it again to change from each set to the next.
    pub fn var_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.var_files.push(file.into());
        self
    }

    /// Runs only the core checks and the one of this name, as `--check` does. Call it again for more.
    ///
    /// `"core"` is the core checks alone. The default is `"all"`, or the checks of the known-failures file.
    pub fn check(self, name: &str) -> Self {
        self.with("check", name)
    }

    /// Also checks that state made by an earlier provider, such as `"kubernetes@2.38.0"`, gives an empty plan.
    pub fn upgrade_from(self, provider: &str) -> Self {
        self.with("upgrade-from", provider)
    }

    fn with(mut self, option: &'static str, value: &str) -> Self {
        self.options.push((option, value.to_owned()));
        self
    }

    /// Runs the tests that the process's arguments choose. Return the code from `main`.
    #[must_use = "the tests fail only if `main` returns this"]
    pub fn run(self) -> ExitCode {
        let console = Console::for_tests();
        self.run_with(&Arguments::from_args(), &console).unwrap_or_else(|error| {
            console.error(&error);
            ExitCode::from(error.exit() as u8)
        })
    }

    fn run_with(self, arguments: &Arguments, console: &Console) -> Result<ExitCode, Error> {
        let mut options = self.options(arguments)?;
        options.selection.module.for_engines(&options.setup.engine, options.setup.offline);
        let loaded = options.selection.load_for(&options.provider)?;
        let scenarios = &loaded.scenarios;
        let mut suite = options.selection.whole_suite(scenarios, options.reporting.bless)?;
        let (mut tests, mut chosen, mut waiting) = (Vec::new(), Vec::new(), BTreeMap::new());
        for scenario in scenarios {
            let (sender, receiver) = channel();
            let test = Trial::ignorable_test(&scenario.id, move || wait_for_verdicts(&receiver));
            if !arguments.is_filtered_out(&test) && !arguments.is_ignored(&test) {
                chosen.push(scenario.clone());
                waiting.insert(scenario.id.clone(), sender);
            }
            tests.push(test);
        }
        if !options.reporting.bless {
            tests.extend(tests_for_gone(options.reporting.known_failures.as_deref(), suite.as_ref())?);
        }
        if options.reporting.bless && chosen.len() < scenarios.len() {
            suite = suite.map(WholeSuite::sampled);
        }
        if arguments.list || chosen.is_empty() {
            return Ok(libtest_mimic::run(arguments, tests).exit_code());
        }
        let (conclusion, ended) = std::thread::scope(|scope| {
            let run = || crate::cli::runtime()?.block_on(options.run(&loaded, suite, &chosen, waiting, console));
            let running = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
            Ok::<_, std::io::Error>((libtest_mimic::run(arguments, tests), running.join()))
        })
        .map_err(Fault::doing("start a thread for the scenarios"))?;
        let panicked = || Fault::Io { action: "run the scenarios".to_owned(), cause: "a panic".to_owned() };
        match ended.map_err(|_| panicked())?? {
            Exit::BadInput if chosen.len() == scenarios.len() && !arguments.exact => {
                Err(InputError::new("every scenario was skipped").into())
            }
            Exit::NoVerdict if !conclusion.has_failed() => Ok(ExitCode::from(Exit::NoVerdict as u8)),
            _ => Ok(conclusion.exit_code()),
        }
    }

    /// The options of `tfconform run` that the environment stands for.
    fn options(self, arguments: &Arguments) -> Result<Options, InputError> {
        let variable = |option: &str| {
            let name = format!("TFCONFORM_{}", option.to_uppercase().replace('-', "_"));
            env::var_os(name).filter(|value| !value.is_empty())
        };
        let mut words: Vec<OsString> = vec!["TFCONFORM_*".into()];
        for option in ["provider", "engine", "cluster", "timeout", "check", "upgrade-from", "rules"] {
            let values = variable(option).unwrap_or_default();
            let values = values.to_string_lossy();
            words.extend(
                values.split(',').map(str::trim).filter(|v| !v.is_empty()).map(|v| format!("--{option}={v}").into()),
            );
        }
        for option in ["bless", "offline", "fresh-provider"] {
            let is_on = variable(option).is_some_and(|value| value != "0" && value != "false");
            words.extend(is_on.then(|| format!("--{option}").into()));
        }
        words.extend(arguments.test_threads.filter(|count| *count > 0).map(|count| format!("--jobs={count}").into()));
        for (option, value) in self.options {
            let is_replaced = ["provider", "engine", "cluster"].contains(&option) && variable(option).is_some();
            if !is_replaced {
                words.push(format!("--{option}={value}").into());
            }
        }
        words.extend(self.var_files.into_iter().flat_map(|file| ["--var-file".into(), file.into()]));
        words.extend(self.known_failures.into_iter().flat_map(|file| ["--known-failures".into(), file.into()]));
        let mut out = variable("out").map_or_else(default_out, PathBuf::from);
        // nextest gives each test a process, and these must not clear one another's reports.
        if let Some(name) = arguments.filter.as_ref().filter(|_| env::var_os("NEXTEST").is_some()) {
            out.push(name.replace(['/', '.'], "_"));
        }
        words.extend(["--out".into(), out.into(), "--".into()]);
        words.extend(self.path.map(OsString::from));
        Options::try_parse_from(words).map_err(|error| {
            let text = error.to_string();
            let problem = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            InputError::new(problem)
                .hint("each TFCONFORM_* variable, and each method of `Suite`, stands for the option of its name")
        })
    }
}

/// A test that fails for each scenario that the known-failures file lists and that no longer exists.
fn tests_for_gone(file: Option<&Path>, suite: Option<&WholeSuite>) -> Result<Vec<Trial>, InputError> {
    let (Some(file), Some(suite)) = (file, suite) else { return Ok(Vec::new()) };
    let gone = KnownFailures::load(file, true)?.gone(suite);
    Ok(gone.into_iter().map(|(id, reason)| Trial::test(id, move || Err(reason.into()))).collect())
}

/// `target/debug/tfconform-out/NAME` for the test binary `target/debug/deps/NAME`.
fn default_out() -> PathBuf {
    let binary = env::current_exe().unwrap_or_default();
    binary
        .ancestors()
        .nth(2)
        .unwrap_or(Path::new(""))
        .join("tfconform-out")
        .join(binary.file_name().unwrap_or_default())
}

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    selection: Selection,
    #[arg(long)]
    provider: Vec<ProviderSpec>,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    reporting: Reporting,
}

/// One of a scenario's results, as its test needs it.
enum Verdict {
    Passed,
    Skipped(Option<String>),
    Failed(String),
}

/// Each test gets all its scenario's verdicts at once.
type Waiting = BTreeMap<String, Sender<Vec<Verdict>>>;

impl Options {
    async fn run(
        &self,
        all: &Loaded,
        suite: Option<WholeSuite>,
        chosen: &[Arc<Scenario>],
        waiting: Waiting,
        console: &Console,
    ) -> Result<Exit, Error> {
        let mut session = Session::of(all.trials.clone(), &self.reporting, console)?;
        session.catalogue = Some(Catalogue::beside(self.checks.asked()));
        session.suite = suite;
        let prepared = async {
            let context = session.context(&self.setup, &self.checks, Checks::all(), CancellationToken::new())?;
            let planned = self.setup.matrix(&context).await?.plan(&context, &self.provider, chosen).await?;
            // The whole suite counts here, since a filter or nextest may leave only scenarios of another provider.
            session.refuse_unused(&planned, &self.provider, &all.scenarios)?;
            Ok((context, planned))
        };
        let (context, planned) = match prepared.await {
            Ok(prepared) => prepared,
            Err(error) => return session.close(Err(Error::clone(&error))).and(Err(error)),
        };
        let mut due = BTreeMap::<String, (usize, Vec<Verdict>)>::new();
        for id in
            planned.jobs.iter().map(|job| &job.scenario.id).chain(planned.not_run.iter().map(|result| &result.scenario))
        {
            due.entry(id.clone()).or_default().0 += 1;
        }
        let mut take = |report| {
            session.record(report);
            if let Some(result) = session.results.results.last()
                && let Some(((count, verdicts), test)) =
                    due.get_mut(&result.scenario).zip(waiting.get(&result.scenario))
            {
                verdicts.push(match result.outcome() {
                    Outcome::Pass | Outcome::KnownFailure => Verdict::Passed,
                    Outcome::Skip => Verdict::Skipped(result.reason()),
                    _ if self.reporting.bless && result.is_whole() => Verdict::Passed,
                    Outcome::Fail | Outcome::UnexpectedPass | Outcome::Error => {
                        Verdict::Failed(explain(result, session.out.path()))
                    }
                });
                if verdicts.len() == *count {
                    let _ = test.send(std::mem::take(verdicts));
                }
            }
            ControlFlow::Continue(())
        };
        planned.not_run.into_iter().for_each(|result| _ = take(Finished::of(result)));
        run_all(&context, planned.jobs, &all.trials, Unavoidable::Excused, take).await;
        session.close(Ok(()))
    }
}

/// The body of a test: it waits for its scenario's verdicts.
fn wait_for_verdicts(verdicts: &Receiver<Vec<Verdict>>) -> Result<Completion, Failed> {
    let verdicts = verdicts.recv().or(Err("no verdict: see the error below"))?;
    let failures: String = verdicts
        .iter()
        .filter_map(|verdict| if let Verdict::Failed(text) = verdict { Some(text.as_str()) } else { None })
        .collect();
    match verdicts.first() {
        _ if !failures.is_empty() => Err(failures.into()),
        Some(Verdict::Skipped(reason)) if !verdicts.iter().any(|verdict| matches!(verdict, Verdict::Passed)) => {
            Ok(Completion::Ignored { reason: reason.clone() })
        }
        _ => Ok(Completion::Completed),
    }
}
