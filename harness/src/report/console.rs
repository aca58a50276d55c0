//! The terminal or the CI log. Verdicts go to stdout; progress, notes and errors go to stderr.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use console::{Style, style};
use indicatif::{HumanBytes, HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tfconform_core::error::{Error, Place};
use tfconform_core::event::{Event, Events};
use tfconform_core::verdict::{Exit, Outcome, Results, ScenarioResult};
use tfconform_runner::sync::lock;

use super::annotation::{self, Annotator};
use super::{fates, module, text};

const DOWNLOAD_BAR: &str = "{spinner} [{bar:24}] {bytes}/{total_bytes} {wide_msg}";
const DOWNLOAD_SPINNER: &str = "{spinner} {bytes} {wide_msg}";
const WORK_BAR: &str = "{spinner} [{bar:24}] {pos}/{len} {elapsed}{prefix}  {wide_msg}";
/// The time between two lines of progress in a log.
const INTERVAL: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) struct Console(Arc<Shared>);

struct Shared {
    bars: MultiProgress,
    annotator: Option<Annotator>,
    state: Mutex<State>,
    /// Under `cargo test`, the tests show the verdicts and the progress.
    notes_only: bool,
}

struct State {
    out: PathBuf,
    downloads: BTreeMap<String, ProgressBar>,
    work: Option<ProgressBar>,
    last_progress: Instant,
    /// How long the work had taken when its last unit ended.
    last_done: Duration,
}

#[derive(Clone, Copy)]
enum Stream {
    Out,
    Err,
}

impl Console {
    pub fn new() -> Self {
        let live = io::stderr().is_terminal() && std::env::var_os("CI").is_none();
        Self::with(live, Annotator::from_environment(), false)
    }

    pub fn for_tests() -> Self {
        Self::with(false, None, true)
    }

    fn with(live: bool, annotator: Option<Annotator>, notes_only: bool) -> Self {
        let target = if live { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let state = State {
            out: PathBuf::new(),
            downloads: BTreeMap::new(),
            work: None,
            last_progress: Instant::now(),
            last_done: Duration::ZERO,
        };
        let bars = MultiProgress::with_draw_target(target);
        Self(Arc::new(Shared { bars, annotator, state: Mutex::new(state), notes_only }))
    }

    /// Says where `--out` is, so that a failure can name its folder in full.
    pub fn evidence_in(&self, out: &Path) {
        out.clone_into(&mut lock(&self.0.state).out);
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

    pub fn summary(&self, results: &Results, out: &Path) {
        self.clear();
        if !self.0.notes_only {
            self.print(Stream::Out, &summary(results, out));
        }
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::ClusterReady { .. } | Event::Progress { .. } | Event::Finished(_) if self.0.notes_only => {}
            Event::Downloading { what, done, total } => self.downloading(what, done, total),
            Event::Downloaded { what } => {
                let bar = lock(&self.0.state).downloads.remove(what);
                bar.iter().for_each(ProgressBar::finish_and_clear);
                self.note(&format!("Downloaded {what}"));
            }
            Event::ClusterReady { cluster, seconds } => {
                self.note(&format!("Cluster {cluster} is ready after {seconds:.1}s"))
            }
            Event::ClusterKept { cluster, kubeconfig } => {
                let quoted = kubeconfig.display().to_string().replace('\'', r"'\''");
                self.note(&format!(
                    "Kept cluster {cluster}\n  reach it:   kubectl --kubeconfig '{quoted}' get all -A\n  remove it:  tfconform clean --kept"
                ));
            }
            Event::Progress { done, total, doing } => self.progress(done as u64, total as u64, doing),
            Event::Finished(result) => {
                let out = lock(&self.0.state).out.clone();
                self.print(Stream::Out, &explain(result, &out));
                self.annotate(|annotator| annotator.result(result));
            }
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
            state.last_progress = Instant::now();
            self.log_progress();
        }
        let bar = state.work.get_or_insert_with(|| self.bar(WORK_BAR, Some(total), doing)).clone();
        if done != bar.position() {
            state.last_done = bar.elapsed();
        }
        bar.set_length(total);
        bar.set_position(done);
        bar.set_message(text::one_line(doing));
        bar.set_prefix(time_left(&bar, state.last_done));
    }

    /// Gives a log a line of progress at intervals, also in the middle of a long scenario.
    fn log_progress(&self) {
        let console = Arc::downgrade(&self.0);
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(Duration::from_secs(1));
                let Some(console) = console.upgrade().map(Self) else { return };
                let state = lock(&console.0.state);
                let Some(bar) = state.work.clone() else { return };
                let (is_due, left) = (state.last_progress.elapsed() > INTERVAL, time_left(&bar, state.last_done));
                drop(state);
                if is_due {
                    lock(&console.0.state).last_progress = Instant::now();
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
fn time_left(bar: &ProgressBar, last_done: Duration) -> String {
    let whole = last_done.as_secs().saturating_mul(bar.length().unwrap_or_default()).checked_div(bar.position());
    let left = whole.and_then(|seconds| Duration::from_secs(seconds).checked_sub(bar.elapsed()));
    left.map(|left| format!(", about {} left", HumanDuration(left))).unwrap_or_default()
}

fn heading(result: &ScenarioResult) -> String {
    let colour = match result.outcome() {
        Outcome::Pass => Style::new().green(),
        Outcome::Fail | Outcome::UnexpectedPass => Style::new().red(),
        Outcome::Error => Style::new().magenta(),
        Outcome::KnownFailure | Outcome::Skip => Style::new().yellow(),
    };
    let (label, name) = (colour.bold().apply_to(text::label(result.outcome())), text::one_line(&result.scenario));
    format!("{label} {name}  {}", text::setting(result))
}

/// A result in full. `out` is the folder above its evidence.
pub(crate) fn explain(result: &ScenarioResult, out: &Path) -> String {
    let mut body = text::body(result);
    if let Some(folder) = &result.folder {
        body += &text::one_line(&format!("Files: {}/", out.join(folder).display()));
    }
    let seconds = if result.outcome() == Outcome::Skip { String::new() } else { format!("  {:.1}s", result.seconds) };
    format!("{}{seconds}\n{}", heading(result), text::indent(&body, 2))
}

pub(super) fn summary(results: &Results, out: &Path) -> String {
    let red =
        results.results.iter().filter(|result| text::needs_attention(result.outcome()) && results.changes.is_empty());
    let mut lines: Vec<_> = std::iter::once(String::new()).chain(red.map(heading)).collect();
    for (title, changes) in text::changes(results).into_iter().chain(module::lists(results)) {
        lines.push(style(title).bold().to_string());
        lines.extend(changes.iter().map(|(name, detail)| format!("  {name}  {}", style(detail).dim())));
    }
    for table in fates::tables(results) {
        lines.push(style(&table.title).bold().to_string());
        lines.extend(table.lines().iter().map(|line| format!("  {line}")));
    }
    lines.extend(results.incomplete.iter().map(|why| format!("Incomplete: {}", text::one_line(why))));
    lines.extend(results.coverage.iter().map(text::coverage));
    lines.extend(text::caveats(results));
    let colour = if results.exit() == Exit::Passed { Style::new().green() } else { Style::new().red() };
    lines.push(colour.bold().apply_to(text::headline(results)).to_string());
    lines.push(text::one_line(&format!("Report: {}", out.join("index.html").display())));
    lines.join("\n") + "\n"
}
