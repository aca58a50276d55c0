//! The command line: one module for each command.

mod bisect;
pub(crate) mod checks;
mod clean;
mod compare;
mod help;
mod inspect;
pub(crate) mod jobs;
mod module;
mod module_options;
pub(crate) mod options;
mod report;
mod run;
pub(crate) mod session;
mod sweep;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use tfconform_core::error::{Error, Fault};
use tfconform_core::verdict::Exit;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::report::{Console, Invocation};

const EXIT_CODES: &str = "Exit codes:
  0    every scenario passed, was skipped or failed as known; at least one ran
  1    there is a new finding, or a known failure now passes
  2    bad usage or a bad scenario, or nothing to run
  3    the harness or the cluster failed, so there is no verdict
  130  interrupted";

/// Tells whether a Terraform provider does to a Kubernetes cluster what the configuration says.
#[derive(Parser)]
#[command(name = "tfconform", version, after_help = EXIT_CODES, max_term_width = 120)]
struct Arguments {
    /// Show every result in full, and log each step and engine call; twice, also each provider call and request
    #[arg(long, short, global = true, action = clap::ArgAction::Count, display_order = 1000)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run scenarios against a provider
    Run(run::Run),
    /// Find the inputs of your module that cannot be removed, and what a provider upgrade does to it
    Module(module::Module),
    /// List what a new provider breaks and fixes; only a regression gives exit 1
    Compare(compare::Compare),
    /// Find the published version in which a scenario's verdict changes
    Bisect(bisect::Bisect),
    /// Merge the reports of several runs or shards
    Report(report::Report),
    /// Try every optional field of a provider, to find defects that no scenario describes
    Sweep(sweep::Sweep),
    /// Check scenario files without running them
    Check(options::Selection),
    /// List scenarios
    List(options::Selection),
    /// Print the JSON Schema of a scenario file
    Schema,
    /// Print the script that completes tfconform's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Remove what killed runs left behind
    Clean(clean::Clean),
}

impl Command {
    async fn execute(self, console: &Console, cancel: CancellationToken) -> Result<Exit, Error> {
        match self {
            Self::Run(run) => run.execute(console, cancel).await,
            Self::Module(module) => module.execute(console, cancel).await,
            Self::Compare(compare) => compare.execute(console, cancel).await,
            Self::Bisect(bisect) => bisect.execute(console, cancel).await,
            Self::Report(report) => report.execute(console),
            Self::Sweep(sweep) => sweep.execute(console, cancel).await,
            Self::Check(selection) => inspect::check(&selection, console),
            Self::List(selection) => inspect::list(&selection, console),
            Self::Schema => inspect::schema(console),
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut command(), "tfconform", &mut std::io::stdout());
                Ok(Exit::Passed)
            }
            Self::Clean(clean) => clean.execute(console, cancel).await,
        }
    }
}

pub(crate) fn command() -> clap::Command {
    help::shorten(Arguments::command())
}

/// Runs the `tfconform` command with the process's arguments.
pub fn main() -> ExitCode {
    let matches = command().get_matches();
    let invocation = Invocation::new(&command(), &matches);
    let Arguments { verbose, command } = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let console = Console::new(invocation, verbose > 0);
    if verbose > 0 {
        log_to_stderr(if verbose == 1 { tracing::Level::INFO } else { tracing::Level::DEBUG });
    }
    let ended = runtime().map_err(Error::from).and_then(|runtime| {
        let ended = runtime.block_on(async { command.execute(&console, cancel_on_signals()?).await });
        // An interrupted download may still be unpacking.
        runtime.shutdown_background();
        ended
    });
    let exit = ended.unwrap_or_else(|error| {
        console.error(&error);
        error.exit()
    });
    ExitCode::from(exit as u8)
}

/// Only tfconform's own events, which hold no value of the user's.
fn log_to_stderr(level: tracing::Level) {
    use tracing_subscriber::{Layer, filter, fmt, layer::SubscriberExt, util::SubscriberInitExt};
    let lines = fmt::layer().with_writer(std::io::stderr).with_target(false).with_timer(fmt::time::uptime());
    tracing_subscriber::registry()
        .with(lines.with_filter(filter::Targets::new().with_target("tfconform", level)))
        .init();
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime, Fault> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(Fault::doing("start threads"))
}

/// The first signal ends the run in order. A second ends it at once, and leaves the rest to `cleanup.sh`.
fn cancel_on_signals() -> Result<CancellationToken, Fault> {
    let cancel = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, cancel) = (signal(kind).map_err(Fault::doing("listen for signals"))?, cancel.clone());
        tokio::spawn(async move {
            signals.recv().await;
            cancel.cancel();
            // A wrapper such as `timeout` sends one signal to the process and one to its group.
            let echoes = async { while signals.recv().await.is_some() {} };
            let _ = tokio::time::timeout(std::time::Duration::from_secs(1), echoes).await;
            signals.recv().await;
            std::process::exit(Exit::Interrupted as i32);
        });
    }
    Ok(cancel)
}
