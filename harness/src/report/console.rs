//! The terminal or the CI log. Verdicts go to stdout; progress, notes and errors go to stderr.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use console::style;
use indicatif::{HumanBytes, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tfconform_core::error::{Error, Place};
use tfconform_core::event::{Event, Events};
use tfconform_core::verdict::{Results, ScenarioResult};
use tfconform_runner::sync::lock;

use super::again::Invocation;
use super::annotation::{self, Annotator};
use super::legend::Legend;
use super::text;
use super::transcript::{Blessing, Transcript};

const DOWNLOAD_BAR: &str = "{spinner} [{bar:24}] {bytes}/{total_bytes} {wide_msg}";
const DOWNLOAD_SPINNER: &str = "{spinner} {bytes} {wide_msg}";
const WORK_BAR: &str = "{spinner} [{bar:24}] {pos}/{len} {elapsed}{prefix}  {wide_msg}";
/// A log gets a line of progress after this long without one. The time doubles with each, so a long run has few.
const FIRST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_SILENCE: Duration = Duration::from_secs(240);

#[derive(Clone)]
pub(crate) struct Console(Arc<Shared>);

struct Shared {
    bars: MultiProgress,
    annotator: Option<Annotator>,
    state: Mutex<State>,
    invocation: Invocation,
    detail: Detail,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    /// Under `cargo test`, the tests show the verdicts and the progress.
    NotesOnly,
    Usual,
    Verbose,
}

struct State {
    legend: Legend,
    ready_clusters: BTreeSet<String>,
    downloads: BTreeMap<String, ProgressBar>,
    work: Option<ProgressBar>,
    last_line: Instant,
    /// How long the work had taken when its last unit ended.
    last_done: Duration,
    /// When the budget ends.
    deadline: Option<Instant>,
}

impl State {
    fn time_left(&self, bar: &ProgressBar) -> String {
        let budget = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        time_left(bar, self.last_done, budget)
    }
}

#[derive(Clone, Copy)]
enum Stream {
    Out,
    Err,
}

impl Console {
    pub fn new(invocation: Invocation, is_verbose: bool) -> Self {
        let live = io::stderr().is_terminal() && std::env::var_os("CI").is_none();
        let target = if live { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let detail = if is_verbose { Detail::Verbose } else { Detail::Usual };
        Self::with(target, Annotator::from_environment(), invocation, detail)
    }

    pub fn for_tests() -> Self {
        Self::with(ProgressDrawTarget::hidden(), None, Invocation::default(), Detail::NotesOnly)
    }

    fn with(target: ProgressDrawTarget, annotator: Option<Annotator>, invocation: Invocation, detail: Detail) -> Self {
        let state = State {
            legend: Legend::default(),
            ready_clusters: BTreeSet::new(),
            downloads: BTreeMap::new(),
            work: None,
            last_line: Instant::now(),
            last_done: Duration::ZERO,
            deadline: None,
        };
        let bars = MultiProgress::with_draw_target(target);
        Self(Arc::new(Shared { bars, annotator, state: Mutex::new(state), invocation, detail }))
    }

    /// The command line that this console answers.
    pub fn invocation(&self) -> &Invocation {
        &self.0.invocation
    }

    /// Says what the results that follow run on.
    pub fn begin(&self, legend: Legend) {
        let parts = legend.parts();
        lock(&self.0.state).legend = legend;
        if self.0.detail != Detail::NotesOnly && !parts.is_empty() {
            self.print(Stream::Out, &format!("{}\n", style(parts.join("  ")).bold()));
        }
    }

    /// Keeps estimates of the time left within a budget that starts now.
    pub fn budget(&self, length: Duration) {
        lock(&self.0.state).deadline = Instant::now().checked_add(length);
    }

    /// Shows a result of the run that has these `results` so far.
    pub fn result(&self, result: &ScenarioResult, results: &Results, is_blessing: bool) {
        self.transcribe(results, Path::new(""), |transcript| transcript.result(result, is_blessing));
    }

    /// Under GitHub Actions, puts each red result on its line.
    pub fn annotate_results(&self, results: &Results) {
        let legend = Legend::of(results);
        self.annotate(|annotator| results.results.iter().map(|result| annotator.result(result, &legend)).collect());
    }

    fn transcribe(&self, results: &Results, out: &Path, text: impl FnOnce(Transcript<'_>) -> String) {
        if self.0.detail == Detail::NotesOnly {
            return;
        }
        let legend = lock(&self.0.state).legend.clone();
        let text = text(Transcript { results, legend: &legend, out, is_verbose: self.0.detail == Detail::Verbose });
        if !text.is_empty() {
            lock(&self.0.state).last_line = Instant::now();
            self.print(Stream::Out, &text);
        }
    }

    pub fn events(&self) -> Events {
        let console = self.clone();
        Events::new(move |event| console.show(event))
    }

    pub fn line(&self, line: &str) {
        self.print(Stream::Out, &format!("{}\n", text::escape_controls(line)));
    }

    pub fn error(&self, error: &Error) {
        self.clear();
        let lead = style("error:").red().bold().for_stderr();
        match error {
            Error::Input(errors) => {
                for error in errors {
                    self.print(Stream::Err, &format!("{lead} {}", text::input_error(error)));
                    self.annotate(|annotator| annotator.input_error(error));
                }
            }
            Error::Fault(fault) => {
                self.print(Stream::Err, &format!("{lead} {}\n", text::escape_controls(&fault.to_string())));
                self.annotate(|annotator| annotator.error(&Place::default(), "tfconform", &fault.to_string()));
            }
        }
    }

    pub fn summary(&self, results: &Results, out: &Path, blessing: Option<&Blessing>) {
        self.clear();
        self.transcribe(results, out, |transcript| transcript.end(blessing));
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::ClusterReady { .. } | Event::Progress { .. } if self.0.detail == Detail::NotesOnly => {}
            Event::Downloading { what, done, total } => self.downloading(what, done, total),
            Event::Downloaded { what } => {
                let bar = lock(&self.0.state).downloads.remove(what);
                bar.iter().for_each(ProgressBar::finish_and_clear);
                // A log has had a line for the start of the download.
                if bar.is_none() || !self.0.bars.is_hidden() {
                    self.note(&format!("Downloaded {what}"));
                }
            }
            Event::ClusterReady { cluster, seconds } => {
                let is_first = lock(&self.0.state).ready_clusters.insert(cluster.to_owned());
                if is_first || self.0.detail == Detail::Verbose {
                    self.note(&format!("Cluster {cluster} is ready after {seconds:.1}s"));
                }
            }
            Event::ClusterKept { cluster, kubeconfig } => {
                let quoted = kubeconfig.display().to_string().replace('\'', r"'\''");
                self.note(&format!(
                    "Kept cluster {cluster}\n  reach it:   kubectl --kubeconfig '{quoted}' get all -A\n  remove it:  tfconform clean --kept"
                ));
            }
            Event::Progress { done, total, doing } => self.progress(done as u64, total as u64, doing),
            Event::Note(note) => self.note(note),
        }
    }

    fn downloading(&self, what: &str, done: u64, total: Option<u64>) {
        let mut state = lock(&self.0.state);
        let is_new = !state.downloads.contains_key(what);
        let template = if total.is_some() { DOWNLOAD_BAR } else { DOWNLOAD_SPINNER };
        let bar = state.downloads.entry(what.to_owned()).or_insert_with(|| self.bar(template, total, what));
        bar.set_position(done);
        drop(state);
        if is_new && self.0.bars.is_hidden() {
            let size = total.map(|total| format!(" ({})", HumanBytes(total))).unwrap_or_default();
            self.note(&format!("Downloading {what}{size}"));
        }
    }

    fn progress(&self, done: u64, total: u64, doing: &str) {
        let mut state = lock(&self.0.state);
        if state.work.is_none() && self.0.bars.is_hidden() {
            state.last_line = Instant::now();
            self.log_progress();
        }
        let bar = state.work.get_or_insert_with(|| self.bar(WORK_BAR, Some(total), doing)).clone();
        if done != bar.position() {
            state.last_done = bar.elapsed();
        }
        bar.set_length(total);
        bar.set_position(done);
        bar.set_message(text::one_line(doing));
        bar.set_prefix(state.time_left(&bar));
    }

    /// Gives a log a line of progress when it has been silent for a while, also in the middle of a long scenario.
    fn log_progress(&self) {
        let console = Arc::downgrade(&self.0);
        std::thread::spawn(move || {
            let mut silence = FIRST_SILENCE;
            loop {
                std::thread::sleep(Duration::from_secs(1));
                let Some(console) = console.upgrade().map(Self) else { return };
                let mut state = lock(&console.0.state);
                let Some(bar) = state.work.clone() else { return };
                if state.last_line.elapsed() > silence {
                    state.last_line = Instant::now();
                    silence = LONGEST_SILENCE.min(silence * 2);
                    let left = state.time_left(&bar);
                    drop(state);
                    let (done, total, spent) =
                        (bar.position(), bar.length().unwrap_or_default(), bar.elapsed().as_secs());
                    console.note(&format!("{done} of {total} done after {spent}s{left}: {}", bar.message()));
                }
            }
        });
    }

    fn bar(&self, template: &str, total: Option<u64>, message: &str) -> ProgressBar {
        let look = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = self.0.bars.add(ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()));
        bar.set_style(look.progress_chars("=> "));
        bar.set_message(text::one_line(message));
        if !self.0.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }

    fn clear(&self) {
        let mut state = lock(&self.0.state);
        let downloads = std::mem::take(&mut state.downloads);
        downloads.into_values().chain(state.work.take()).for_each(|bar| bar.finish_and_clear());
    }

    fn note(&self, note: &str) {
        self.print(Stream::Err, &format!("{}\n", text::escape_controls(note)));
    }

    fn annotate(&self, commands: impl FnOnce(&Annotator) -> String) {
        if let Some(annotator) = &self.0.annotator {
            self.write(Stream::Out, &commands(annotator));
        }
    }

    fn print(&self, stream: Stream, text: &str) {
        match self.0.annotator {
            Some(_) => self.write(stream, &annotation::escape_commands(text)),
            None => self.write(stream, text),
        }
    }

    fn write(&self, stream: Stream, text: &str) {
        // A reader that has gone, as with `| head`, changes neither the verdict nor the reports.
        let _ = self.0.bars.suspend(|| match stream {
            Stream::Out => io::stdout().write_all(text.as_bytes()),
            Stream::Err => io::stderr().write_all(text.as_bytes()),
        });
    }
}

/// The bar's own estimate follows the last few seconds, and swings wildly when work ends in batches.
///
/// `budget` is what is left of the time that the user allowed. The figure is rounded down, so it is never more.
fn time_left(bar: &ProgressBar, last_done: Duration, budget: Option<Duration>) -> String {
    let whole = last_done.as_secs().saturating_mul(bar.length().unwrap_or_default()).checked_div(bar.position());
    let estimate = whole.and_then(|seconds| Duration::from_secs(seconds).checked_sub(bar.elapsed()));
    match estimate.map(|left| left.min(budget.unwrap_or(left)).as_secs()) {
        None | Some(0) => String::new(),
        Some(seconds @ ..120) => format!(", about {seconds}s left"),
        Some(seconds) => format!(", about {}m left", seconds / 60),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::no_budget(None, ", about 166m left")]
    #[case::rounded_down(Some(170), ", about 2m left")]
    #[case::seconds(Some(100), ", about 100s left")]
    #[case::spent(Some(0), "")]
    fn the_time_left_is_never_more_than_the_budget(#[case] budget: Option<u64>, #[case] expected: &str) {
        let bar = ProgressBar::with_draw_target(Some(1000), ProgressDrawTarget::hidden()).with_position(1);
        assert_eq!(time_left(&bar, Duration::from_secs(10), budget.map(Duration::from_secs)), expected);
    }
}
