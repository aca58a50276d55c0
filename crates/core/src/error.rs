//! The two ways a run ends without a verdict: the input is wrong, or the harness is in trouble.

use std::fmt;
use std::io;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A place in a user's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// Counts from 1; 0 stands for the file as a whole.
    pub line: usize,
    pub column: usize,
    /// The line as it is written.
    pub text: String,
}

impl Place {
    /// Reports show so many characters of a line.
    pub const LONGEST_TEXT: usize = 200;

    /// Like [`Self::within`], with the whole line, so that it can be masked before it is cut.
    pub fn whole(file: &str, source: &str, line: usize, column: usize) -> Self {
        let text = source.lines().nth(line.wrapping_sub(1)).unwrap_or_default().trim_end().to_owned();
        Self { file: file.to_owned(), line, column, text }
    }

    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    pub fn within(file: &str, source: &str, line: usize, column: usize) -> Self {
        let place = Self::whole(file, source, line, column);
        Self { text: place.text.chars().take(Self::LONGEST_TEXT).collect(), ..place }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}:{}", self.file, self.column),
        }
    }
}

/// Bad usage or a bad file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InputError {
    pub message: String,
    pub place: Option<Box<Place>>,
    pub hint: Option<String>,
}

impl InputError {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), place: None, hint: None }
    }

    /// Gives the error a place, unless it already has a more exact one.
    pub fn at(mut self, place: &Place) -> Self {
        self.place.get_or_insert_with(|| Box::new(place.clone()));
        self
    }

    /// Keeps the line out of the message, for a file that may hold secrets.
    pub fn without_text(mut self) -> Self {
        if let Some(place) = &mut self.place {
            place.text.clear();
        }
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

/// Names the closest of `choices`, or lists them when none is close.
pub fn suggest<'a>(wrong: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let mut choices: Vec<_> = choices.into_iter().collect();
    choices.dedup();
    let scored = choices.iter().map(|choice| (strsim::jaro_winkler(wrong, choice), choice));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, best)) if score > 0.8 => format!("did you mean `{best}`?"),
        Some(_) => format!("the choices here are `{}`", choices.join("`, `")),
        None => "there is nothing at that place".to_owned(),
    }
}

/// Trouble that is not the provider's, and so never becomes a finding.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: String },
    #[error("cannot download {what}: {cause}")]
    Download { what: String, cause: String },
    #[error("the cluster did not start: {0}")]
    ClusterStart(String),
    #[error("the cluster failed: {0}")]
    Cluster(String),
    #[error("the webhook failed: {0}")]
    Webhook(String),
    #[error("the cluster cannot reach the harness's webhook: {0}")]
    WebhookUnreachable(String),
    #[error("the engine failed: {0}")]
    Engine(String),
    #[error("the stand-in for the engine cannot go on: {0}")]
    NeedsEngine(String),
    #[error("the provider does not give its schema: {0}")]
    NoSchema(String),
    #[error("the engine rejects the configuration at {place}, and the provider reported no error: {error}")]
    Configuration { place: String, error: String },
    #[error("the provider {provider}, which is not under test, failed: {error}")]
    Utility { provider: String, error: String },
    /// The scenario turns out not to be for this cluster.
    #[error("{0}")]
    NotApplicable(String),
    #[error("refused to change {0}, which this run did not create")]
    Foreign(String),
    #[error("the clean-up failed: {0}")]
    Cleanup(String),
    #[error("the scenario cannot go on: {0}")]
    Scenario(String),
    #[error("the scenario cannot go on: {reason}")]
    PodsRefused {
        reason: String,
        /// The object that the provider waited for.
        workload: Box<serde_json::Value>,
    },
    #[error("no verdict after {} while {doing}; --timeout allows more{}", humantime::format_duration(*limit), .seen.iter().map(|line| format!("\n{line}")).collect::<String>())]
    Timeout {
        limit: Duration,
        doing: String,
        /// What was under way then, a sentence for each thing.
        seen: Vec<String>,
    },
    /// The reason of a result, which is masked, where a command needed its verdict to go on.
    #[error("{0}")]
    NoVerdict(String),
    #[error("interrupted")]
    Interrupted,
}

impl Fault {
    /// For `map_err`: what could not be done to which file.
    pub fn file<'a>(verb: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Self + 'a {
        move |error| Self::Io { action: format!("{verb} {}", path.display()), cause: error.to_string() }
    }

    /// For `map_err`: what could not be done.
    pub fn doing<E: std::error::Error>(action: &str) -> impl FnOnce(E) -> Self + '_ {
        move |error| Self::Io { action: action.to_owned(), cause: causes(&error) }
    }
}

/// An error and its sources, on one line.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |error| error.source()) {
        let source = source.to_string();
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text
}

/// Why a command could not do its job.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Input(Vec<InputError>),
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::Input(vec![error])
    }
}
