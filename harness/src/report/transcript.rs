//! The text of the console: a line for each result as it comes, and at the end what is new.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use console::{Style, style};
use tfconform_core::verdict::{Change, Direction, Exit, Outcome, Results, ScenarioResult};

use super::causes::{Cause, Kind};
use super::headline::headline;
use super::legend::Legend;
use super::{fates, module, text};

/// A list that is only context is cut here, unless the console is verbose.
const MOST_ITEMS: usize = 10;
const MOST_LINES_IN_A_GATE: usize = 3;

/// What a blessing changed in a known-failures file.
#[derive(Default)]
pub(crate) struct Blessing {
    /// Each as `SCENARIO: WHAT`.
    pub recorded: BTreeSet<String>,
    pub removed: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Transcript<'a> {
    /// Those that are in so far.
    pub results: &'a Results,
    pub legend: &'a Legend,
    /// The folder above the evidence.
    pub out: &'a Path,
    pub is_verbose: bool,
}

impl Transcript<'_> {
    /// What to print when a result comes in. A skip waits for the end, where its reason is given once.
    ///
    /// While the run `is_blessing`, a result that differs from the file is about to be recorded, and is no failure.
    pub fn result(&self, result: &ScenarioResult, is_blessing: bool) -> String {
        let outcome = result.outcome();
        let is_context = self.results.is_of_old_build(result) && !text::needs_attention(outcome);
        if !self.is_verbose && (outcome == Outcome::Skip || is_context) {
            return String::new();
        }
        let mut label = mark(text::label(outcome), colour(outcome));
        let mut remarks = Vec::new();
        if is_blessing && outcome == Outcome::Fail && (result.is_whole() || result.gate.is_some()) {
            label = mark("FOUND", Style::new().yellow());
        }
        if !is_context && !text::needs_attention(outcome) {
            match self.change_of(result) {
                Some(Change { change: Direction::Fixed, detail, .. }) => {
                    label = mark("FIXED", Style::new().green());
                    remarks.push(text::one_line(detail));
                }
                Some(Change { change: Direction::NotCompared, detail, .. }) => {
                    remarks
                        .push(format!("not compared: {}", text::one_line(detail.lines().next().unwrap_or_default())));
                }
                _ => {}
            }
        }
        // A sweep's result for a whole type has no file, and says how many of its fields were exercised.
        if outcome == Outcome::Pass && result.file.is_empty() {
            remarks.extend(result.description.iter().map(|share| text::one_line(share.trim_end_matches('.'))));
        }
        let gaps = text::gaps([result]);
        if !gaps.is_empty() {
            remarks.push(format!("not fully checked: {gaps}"));
        }
        let remarks = if remarks.is_empty() { String::new() } else { format!("  ({})", remarks.join("; ")) };
        let line = format!("{label} {}{}", self.legend.name(result), style(remarks).dim());
        if self.is_verbose {
            format!(
                "{line}  {:.1}s\n{}",
                result.seconds,
                text::indent(&(text::body(result) + &text::extent(result)), 8)
            )
        } else {
            line + "\n"
        }
    }

    fn change_of(&self, result: &ScenarioResult) -> Option<&Change> {
        let builds = self.results.builds.as_ref()?;
        let is_its = |change: &&Change| {
            change.scenario == result.scenario && change.engine == result.engine && change.cluster == result.cluster
        };
        if builds.is_new(&result.provider) { self.results.changes.iter().rfind(is_its) } else { None }
    }

    /// The skips, what limits the verdict, what fails the run, and the verdict.
    pub fn end(&self, blessing: Option<&Blessing>) -> String {
        let results = self.results;
        let mut causes = Cause::all(results);
        let verdict = if results.exit() == Exit::Passed { Style::new().green() } else { Style::new().red() };
        let verdict = verdict.bold().apply_to(headline(results, &causes));
        // The reader's eye is at the bottom, so the most pressing comes last.
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.kind));

        let mut context = self.lists(blessing.is_some());
        context.extend(self.context());
        context.extend(blessing.iter().flat_map(|blessing| self.blessing(blessing)));
        let mut paragraphs = vec![context.iter().map(|line| format!("{line}\n")).collect::<String>()];
        paragraphs.extend(causes.iter().map(|cause| self.cause(cause)));
        let mut last: String =
            results.incomplete.iter().map(|why| format!("Incomplete: {}\n", text::one_line(why))).collect();
        last += &format!("{verdict}. Report: {}\n", text::one_line(&self.out.join("index.html").to_string_lossy()));
        if causes.is_empty() {
            paragraphs[0] += &last;
        } else {
            paragraphs.push(last);
        }
        let paragraphs = paragraphs.iter().filter(|paragraph| !paragraph.is_empty());
        self.skips() + &paragraphs.map(|paragraph| format!("\n{paragraph}")).collect::<String>()
    }

    /// A line for each skipped result. The first with each reason gives it.
    fn skips(&self) -> String {
        if self.is_verbose {
            return String::new();
        }
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for result in &self.results.results {
            if result.outcome() == Outcome::Skip && !self.results.is_of_old_build(result) {
                names.entry(result.reason().unwrap_or_default()).or_default().push(self.legend.name(result));
            }
        }
        let label = mark(text::label(Outcome::Skip), colour(Outcome::Skip));
        let mut lines = String::new();
        for (reason, names) in names {
            let parts: Vec<_> = reason.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            let mut reason = text::one_line(&parts.join(" | "));
            for name in names {
                lines += &format!("{label} {name}  {}\n", style(format!("({reason})")).dim());
                reason = "the same".to_owned();
            }
        }
        lines
    }

    /// What was learnt of a module, and the known defects. A gate would repeat that at each run, so there a long account is only named.
    fn lists(&self, is_blessing: bool) -> Vec<String> {
        let mut lists = module::lists(self.results);
        lists.extend(text::known_defects(self.results));
        let mut lines = Vec::new();
        for (title, items) in &lists {
            lines.push(style(title).bold().to_string());
            lines.extend(items.iter().map(|(name, detail)| format!("  {name}  {}", style(detail).dim())));
        }
        let is_gate = self.results.known_failures.is_some() && !is_blessing;
        if is_gate && !self.is_verbose && lines.len() > MOST_LINES_IN_A_GATE {
            let titles: Vec<_> = lists.into_iter().map(|(title, _)| format!("\"{title}\"")).collect();
            return vec![format!("The report and -v also list {}", titles.join(", "))];
        }
        lines
    }

    /// What else the run has to say beside its findings.
    fn context(&self) -> Vec<String> {
        let results = self.results;
        let mut lines = Vec::new();
        for table in fates::tables(results) {
            lines.push(style(&table.title).bold().to_string());
            lines.extend(table.lines().iter().map(|line| format!("  {line}")));
        }
        lines.extend(results.coverage.iter().map(text::coverage));
        // A gate fails on a gap that is new, so there the results' own lines say enough about the others. It never
        // fails on what the cluster cannot check.
        if !self.is_verbose {
            let is_gate = results.known_failures.is_some() || results.builds.is_some();
            let unchecked = results.results.iter().flat_map(|result| &result.unchecked);
            let gaps = text::unchecked(unchecked.filter(|it| it.is_by_cluster || !(is_gate || it.is_inherent)));
            lines.extend(self.cut(gaps.into_iter().map(|gap| format!("Not checked: {gap}")).collect(), ""));
        }
        lines.extend(text::left_out(results));
        lines.extend(text::bundle_warning(results));
        lines
    }

    fn blessing(&self, blessing: &Blessing) -> Vec<String> {
        let file = text::one_line(self.results.known_failures.as_deref().unwrap_or_default());
        let mut lines = Vec::new();
        if blessing.recorded.is_empty() {
            lines.push(format!("There was nothing new to record in {file}"));
        }
        for (what, items) in [("Recorded in", &blessing.recorded), ("Removed from", &blessing.removed)] {
            if !items.is_empty() {
                lines.push(style(format!("{what} {file}: {}", items.len())).bold().to_string());
                lines.extend(self.cut(items.iter().map(|item| format!("  {}", text::one_line(item))).collect(), "  "));
            }
        }
        lines
    }

    fn cut(&self, mut lines: Vec<String>, indent: &str) -> Vec<String> {
        if !self.is_verbose && lines.len() > MOST_ITEMS + 1 {
            let more = lines.split_off(MOST_ITEMS).len();
            lines.push(format!("{indent}and {more} more, which -v lists"));
        }
        lines
    }

    fn cause(&self, cause: &Cause<'_>) -> String {
        let colour = if cause.kind == Kind::Error { colour(Outcome::Error) } else { colour(Outcome::Fail) };
        let mut body = cause.evidence();
        body.extend(cause.defect.map(text::advice));
        body += &format!("In: {}\n", cause.places(self.legend));
        body += &files(cause.result, self.out);
        body.extend(cause.result.again.iter().map(|command| format!("Again: {}\n", text::one_line(command))));
        let label = colour.bold().apply_to(cause.kind.label());
        format!("{label} {}\n{}", style(cause.title()).bold(), text::indent(&body, 2))
    }
}

fn colour(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => Style::new().green(),
        Outcome::Fail | Outcome::UnexpectedPass => Style::new().red(),
        Outcome::Error => Style::new().magenta(),
        Outcome::KnownFailure | Outcome::Skip => Style::new().yellow(),
    }
}

fn mark(label: &str, colour: Style) -> String {
    colour.bold().apply_to(format!("{label:>7}")).to_string()
}

fn files(result: &ScenarioResult, out: &Path) -> String {
    let line = |folder| text::one_line(&format!("Files: {}/", out.join(folder).display())) + "\n";
    result.folder.as_ref().map(line).unwrap_or_default()
}

/// A result in full, as the message of a test that fails. `out` is the folder above its evidence.
pub(crate) fn explain(result: &ScenarioResult, out: &Path) -> String {
    let label = colour(result.outcome()).bold().apply_to(text::label(result.outcome()));
    let body = text::indent(&(text::body(result) + &files(result, out)), 2);
    format!("{label} {}  {}\n{body}", text::one_line(&result.scenario), text::setting(result))
}
