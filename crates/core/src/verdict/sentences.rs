//! Reads stored files that tell a finding by an English sentence, and have no `kind`.
//!
//! Those are known-failures files of formats 2 and 3, and their results. The sentences are fixed by those files, so
//! nothing here changes when a check or a message does.

use std::sync::LazyLock;

use regex::Regex;

use super::finding::Finding;
use super::kind::Kind;
use super::signature::{CUT, Signature};
use crate::invariant::Invariant;
use crate::invariant::Invariant::{
    Consistent, DataSource, Destroy, Drift, Expect, Faithful, Import, InPlace, Keeps, Neighbours, NoCrash, Recovery,
    Removal, Sensitive, Unknown, Update, Upgrade, Wait, ZeroDiff,
};

/// What a module's finding says about its inputs before the rest.
const INPUTS: &str = r"^(?:`.+?` cannot be [^:]*: |with `.+?` [^:]*: |without `.+?` the module cannot be applied: )+";

/// How those words end, with the situation that they name.
const CHANGES: [(&str, &str); 6] = [
    ("changed from .+? back to [^:]*", "changed-back"),
    ("changed from [^:]*", "changed"),
    (r"set to \w+", "set"),
    (r"set back from \w+", "set-back"),
    ("given a value", "given"),
    ("taken out", "taken-out"),
];

/// The start of a sentence, with the situation that it names.
const SITUATIONS: [(&[Invariant], &str, &str); 17] = [
    (&[NoCrash, Consistent], "on a fresh create of this step's configuration: ", "fresh-create"),
    (&[NoCrash, Consistent, Destroy], "during destroy: ", "destroy"),
    (&[Import], "after an import: ", "after-import"),
    (&[Import], "the import fails: ", "import"),
    (&[Upgrade], r"after an upgrade from (\S+): |the plan after an upgrade from (\S+) ", "upgrade-from-${1}${2}"),
    (&[Neighbours], "beside other writers: ", "beside-others"),
    (&[DataSource], "a read fails: ", "read"),
    (&[Wait], "when nothing gets ready, ", "stalled"),
    (&[Wait], r"when the wait of the (\w+) fails, |the (\w+) of ", "stalled-${1}${2}"),
    (&[Recovery], r"when a request of the (\w+) fails, |the (\w+) of ", "failed-${1}${2}"),
    (&[Recovery], "when a read after the create fails, ", "failed-read-back"),
    (&[Recovery], r"after a failed (\w+), the next apply (?:fails too: )?", "after-failed-${1}"),
    (&[Recovery], "when .+? goes between the plan and the apply of an update, ", "deleted-before-update"),
    (&[Recovery], "when .+? goes between the plan and the apply of a destroy, ", "deleted-before-destroy"),
    (&[Drift], "when .+? is deleted, ", "deleted"),
    (&[Unknown], r"with values unknown at plan, the (\w+) (?:fails: )?", "unknown-${1}"),
    (&[Unknown], r"with values and types unknown at plan, the (\w+) (?:fails: )?", "untyped-${1}"),
];

/// The whole rest of a sentence, with its kind. Any other rest is an error of the provider's or the engine's.
const KINDS: [(&[Invariant], &str, &str); 24] = [
    (&[Import, Upgrade, Neighbours, DataSource, Wait, Recovery, Drift, Unknown], "the provider crashed", "crash"),
    (&[ZeroDiff], "the next plan would change .+", "stale-output"),
    (
        &[ZeroDiff, Recovery, Import, Upgrade],
        r"(?:the next plan |a plan during which requests fail |the plan after an import )?would (\w+) .+",
        "plans-${1}",
    ),
    (&[Removal, Update], ".+ still exists, and a fresh create does not make it", "extra-object"),
    (&[Removal, Update], ".+ does not exist, and a fresh create makes it", "missing-object"),
    (&[InPlace], ".+ was replaced, although the API server accepts the change in place", "replaced"),
    (&[Destroy], ".+ is still there after destroy", "survives"),
    (&[Expect], ".+ does not exist", "missing-object"),
    (&[Expect], ".+ exists", "extra-object"),
    (&[Keeps], ".+ is deleted and made again", "deleted-and-made-again"),
    (&[Keeps], ".+ is (deleted|replaced)", "${1}"),
    (&[Faithful], ".+, and the provider never made it", "missing-object"),
    (&[Import], "the apply after an import makes or deletes .+", "other-objects"),
    (&[Sensitive], "a diagnostic prints a sensitive value of .+", "in-diagnostic"),
    (&[Drift], "the next plan is empty", "empty-plan"),
    (&[Drift], "the next plan fails", "plan-fails"),
    (&[Drift, Recovery], "(?:the next apply|the apply after that|the destroy) fails", "apply-fails"),
    (&[Drift, Recovery], "(?:the next apply|the apply after that) does not make it again", "not-created-again"),
    (&[Recovery, Unknown], "leaves .+ behind", "extra-object"),
    (&[Recovery, Unknown], "does not make .+", "missing-object"),
    (&[Recovery, Wait], ".+ (?:leaves|stays out of) the state, and .+ (?:stays|exists)", "not-in-state"),
    (&[Recovery], ".+ succeeds, although a request failed and was not retried", "unreported"),
    (&[Wait], ".+ succeeds before .+ is ready", "ends-early"),
    (&[Wait], ".+ waits for .+ past its own time limit", "overdue"),
];

struct Row {
    invariants: &'static [Invariant],
    pattern: Regex,
    name: &'static str,
}

/// `end` is what has to follow each pattern. A unit test sees that every pattern compiles.
fn rows(table: &[(&'static [Invariant], &str, &'static str)], end: &str) -> Vec<Row> {
    let mut rows = Vec::new();
    for (invariants, pattern, name) in table {
        if let Ok(pattern) = Regex::new(&format!("^(?:{pattern}){end}")) {
            rows.push(Row { invariants, pattern, name });
        }
    }
    rows
}

/// The name of the first row that fits the start of `text`, and the rest of the text.
fn first_fit<'t>(rows: &[Row], invariant: Invariant, text: &'t str) -> Option<(String, &'t str)> {
    rows.iter().filter(|row| row.invariants.contains(&invariant)).find_map(|row| {
        let found = row.pattern.captures(text)?;
        let mut name = String::new();
        found.expand(row.name, &mut name);
        Some((name, &text[found.get_match().end()..]))
    })
}

/// The kind that a sentence stands for, and the provider's or the engine's words at its end.
fn read(invariant: Invariant, sentence: &str) -> (Kind, Option<&str>) {
    static OF_INPUTS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(INPUTS).ok());
    static OF_SITUATIONS: LazyLock<Vec<Row>> = LazyLock::new(|| rows(&SITUATIONS, ""));
    static OF_KINDS: LazyLock<Vec<Row>> = LazyLock::new(|| rows(&KINDS, "$"));

    let inputs = OF_INPUTS.as_ref().and_then(|pattern| pattern.find(sentence));
    let (inputs, sentence) = sentence.split_at(inputs.map_or(0, |found| found.end()));
    let situation = first_fit(&OF_SITUATIONS, invariant, sentence);
    let rest = situation.as_ref().map_or(sentence, |(_, rest)| rest);
    let (mut kind, error) = match (first_fit(&OF_KINDS, invariant, rest), rest.strip_prefix("the provider died: ")) {
        (Some((name, _)), _) => (Kind::from(name), None),
        (None, Some(panic)) if invariant == NoCrash => (Kind::CRASH, Some(panic)),
        (None, _) => (Kind::ERROR, Some(rest)),
    };
    let names_it = |words: &str| Regex::new(&format!("` (?:cannot be )?{words}: ")).is_ok_and(|it| it.is_match(inputs));
    let change = if inputs.is_empty() { None } else { CHANGES.iter().find(|(words, _)| names_it(words)) };
    if let Some((name, _)) = situation {
        kind = kind.within(&name);
    }
    if let Some((_, name)) = change {
        kind = kind.within(name);
    }
    (kind, error)
}

impl Finding {
    /// Gives a stored finding its kind if it has none.
    pub(super) fn read_its_sentence(&mut self) {
        if self.kind != Kind::default() {
            return;
        }
        if self.path.is_some() {
            self.kind = Kind::WRONG_VALUE;
            return;
        }
        let (kind, error) = read(self.invariant, &self.message);
        self.error = error.map(str::to_owned);
        self.kind = kind;
    }
}

impl Signature {
    /// Gives a stored signature its kind if it has a sentence in place of one.
    pub fn read_its_sentence(&mut self) {
        let (None, None, Some(sentence)) = (&self.path, &self.kind, &self.error) else { return };
        let (kind, mut error) = read(self.invariant, sentence);
        // A long sentence was cut, and its digest is of words that are no longer a part of the error.
        if let Some(words) = error
            && words != sentence
            && let Some((start, _)) = words.rsplit_once(&format!("{CUT} #"))
        {
            error = Some(&words[..start.len() + CUT.len()]);
        }
        self.error = error.map(str::to_owned);
        self.kind = Some(kind);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::invariant::Invariant::{Applies, Defaults};
    use crate::verdict::Situation;

    #[test]
    fn every_pattern_compiles() {
        assert_eq!((rows(&SITUATIONS, "").len(), rows(&KINDS, "$").len()), (SITUATIONS.len(), KINDS.len()));
    }

    #[rstest]
    #[case(Applies, "Secret a does not exist", "error", Some("Secret a does not exist"))]
    #[case(
        Applies,
        "`size` cannot be taken out: `size` cannot be changed: it is fixed",
        "taken-out/error",
        Some("it is fixed")
    )]
    #[case(Defaults, "without `a`, `b` the module cannot be applied: no: never", "error", Some("no: never"))]
    #[case(Keeps, "with `name` set to true: Namespace/a is replaced", "set/replaced", None)]
    #[case(Applies, "`a` cannot be changed from b back to c: no", "changed-back/error", Some("no"))]
    #[case(Applies, "`a` cannot be changed: no", "error", Some("no"))]
    #[case(NoCrash, "during destroy: the provider died: panic: x in f", "destroy/crash", Some("panic: x in f"))]
    #[case(ZeroDiff, "the next plan would replace a.b", "plans-replace", None)]
    #[case(
        Upgrade,
        "the plan after an upgrade from a@1.0.0 would update a.b",
        "upgrade-from-a@1.0.0/plans-update",
        None
    )]
    #[case(Drift, "when A/b is deleted, the next apply does not make it again", "deleted/not-created-again", None)]
    #[case(Drift, "when an object is deleted, the provider crashed", "deleted/crash", None)]
    #[case(
        Recovery,
        "when A/b goes between the plan and the apply of a destroy, the destroy fails",
        "deleted-before-destroy/apply-fails",
        None
    )]
    #[case(
        Recovery,
        "when a request of the refresh fails, a.b leaves the state, and its object stays",
        "failed-refresh/not-in-state",
        None
    )]
    #[case(
        Recovery,
        "after a failed create, the next apply fails too: installation failed",
        "after-failed-create/error",
        Some("installation failed")
    )]
    #[case(
        Recovery,
        "after a failed update, the next apply leaves A/b behind",
        "after-failed-update/extra-object",
        None
    )]
    #[case(Unknown, "with values and types unknown at plan, the create fails: no", "untyped-create/error", Some("no"))]
    #[case(Wait, "the update of a.b succeeds before A/b is ready", "stalled-update/ends-early", None)]
    #[case(
        Wait,
        "when the wait of the create fails, a.b stays out of the state, and A/b exists",
        "stalled-create/not-in-state",
        None
    )]
    fn a_stored_sentence_gives_its_kind_and_error(
        #[case] invariant: Invariant,
        #[case] sentence: &str,
        #[case] kind: &'static str,
        #[case] error: Option<&str>,
    ) {
        assert_eq!(read(invariant, sentence), (kind.into(), error));
    }

    #[rstest]
    #[case::the_same("a", true)]
    #[case::another("b", false)]
    fn a_sentence_that_was_cut_stands_for_each_error_that_starts_so(#[case] word: &str, #[case] fits: bool) {
        let error = |word: &str| format!("{word} {}", "and so on ".repeat(60));
        let mut stored = Finding::of_error(Destroy, 1, format!("during destroy: {}", error("a"))).signature();
        stored.kind = None;
        stored.read_its_sentence();
        let found = Finding::of_error(Destroy, 1, error(word)).within(&Situation::new("destroy", ""));
        assert_eq!(stored.is_start_of(&found.signature()), fits);
    }
}
