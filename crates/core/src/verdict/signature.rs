//! What makes a finding the same failure in another run, under another engine or with another provider version.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::kind::Kind;
use super::location::Location;
use crate::invariant::Invariant;

/// A longer error is cut here, and ends with a digest of the whole.
const LONGEST_ERROR: usize = 400;
pub(super) const CUT: &str = "…";

/// The parts of an error that vary between runs or engines, each with what stands in for it. They apply in order.
///
/// Known-failures files hold the result, so a change here makes their entries stop matching.
const VARYING: [(&str, &str); 18] = [
    // The API server appends a diff of two pod specs, which has a different form in each release.
    (r"(?s)\n\s*(core\.PodSpec\{|@@ -).*", ""),
    (r"registry\.(opentofu\.org|terraform\.io)/", ""),
    (r"\bOpenTofu\b", "Terraform"),
    (r"\btofu\b", "terraform"),
    (r#"[^\s"'=]*/tfconform-[0-9a-f]{12}[^\s"':,]*|\B/tmp/[^\s"':,]+"#, "<path>"),
    (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<uid>"),
    (r"\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[-+]\d\d:?\d\d( [A-Z]{3,4})?)?", "<time>"),
    (r"(\b\d{1,3}(\.\d{1,3}){3}|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\]|\blocalhost)(:\d+)?", "<address>"),
    (r"\b(\d+h)?(\d+m)?\d+(\.\d+)?(ns|µs|ms|s)\b", "<duration>"),
    (r"\b0x[0-9a-f]+\b", "<pointer>"),
    (r"\bgoroutine \d+", "goroutine <number>"),
    (r"(?i)(resource_? ?version\D{1,30})\d+", "${1}<number>"),
    (r"\btfconform-[0-9a-f]{6}-[0-9a-f]{6}\b", "tfconform-<random>"),
    // Kubernetes makes the random part of a name, and a pod template's hash, from these characters.
    (r"-[bcdfghjklmnpqrstvwxz2456789]{5,10}\b", "-<random>"),
    (r#"[bcdfghjklmnpqrstvwxz2456789]{5}(["'])"#, "<random>${1}"),
    (r"\b[0-9a-f]{32,}\b|\d{13,}", "<random>"),
    // The range from which a Service gets its node ports.
    (r"\b3[0-2]\d{3}\b", "<port>"),
    (r"\s+", " "),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub invariant: Invariant,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Location>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// `Kind/namespace/name`, with `*` for a part that differs from run to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// Only for a finding without a path, like `error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// What the provider or the engine said, without the parts that vary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Signature {
    /// Whether `whole` is this one with more of its parts. Such a signature covers nothing, and a blessing completes it.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        let parts = [(&self.resource, &whole.resource), (&self.object, &whole.object), (&self.error, &whole.error)];
        self != whole
            && (self.invariant, &self.path) == (whole.invariant, &whole.path)
            && (self.kind.is_none() || self.kind == whole.kind)
            && parts.iter().all(|(own, other)| own.is_none() || own == other)
    }

    /// Whether it is `whole`, but for an error that ends in `…` where that of `whole` goes on. It then covers `whole`.
    pub fn is_start_of(&self, whole: &Self) -> bool {
        let Some(start) = self.error.as_ref().and_then(|error| error.strip_suffix(CUT)) else { return false };
        whole.error.as_ref().is_some_and(|error| error.starts_with(start))
            && *whole == Self { error: whole.error.clone(), ..self.clone() }
    }
}

/// The alternate form, `{:#}`, adds the object, the kind and the error.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.invariant)?;
        self.path.iter().try_for_each(|path| write!(f, " at {path}"))?;
        if f.alternate() {
            self.object.iter().try_for_each(|object| write!(f, " on {object}"))?;
            match (&self.kind, &self.error) {
                (Some(kind), Some(error)) if *kind != Kind::ERROR => write!(f, " ({kind}: {error})")?,
                (_, Some(error)) => write!(f, " ({error})")?,
                (Some(kind), None) => write!(f, " ({kind})")?,
                (None, None) => {}
            }
        }
        Ok(())
    }
}

/// The `error` of a signature, from that of a finding and from its detail.
pub(super) fn stable_error(invariant: Invariant, line: &str, detail: &str) -> String {
    let mut text = match invariant {
        Invariant::NoCrash => {
            panicking_function(detail).map_or_else(|| line.to_owned(), |function| format!("{line} in {function}"))
        }
        // The detail is the provider's whole error, whose first line alone is often
        // as general as "installation failed".
        Invariant::Applies | Invariant::Destroy => match detail.split_once('\n') {
            Some((first, rest)) if line == first => format!("{line}\n{rest}"),
            _ => line.to_owned(),
        },
        _ => line.to_owned(),
    };
    static RULES: LazyLock<Vec<(Regex, &str)>> =
        LazyLock::new(|| VARYING.iter().filter_map(|(from, to)| Some((Regex::new(from).ok()?, *to))).collect());
    for (from, to) in RULES.iter() {
        text = from.replace_all(&text, *to).into_owned();
    }
    shortened(&with_ordered_causes(text.trim()))
}

/// The first function of a Go stack that is not in Go's standard library.
fn panicking_function(stack: &str) -> Option<&str> {
    let calls = stack.lines().skip_while(|line| !line.starts_with("goroutine ")).skip(1);
    let mut functions = calls.filter(|line| !line.starts_with('\t')).filter_map(|line| Some(line.rsplit_once('(')?.0));
    // The import path of a package outside the standard library starts with a host name.
    let is_own =
        |name: &&str| name.starts_with("main.") || name.split_once('/').is_some_and(|(host, _)| host.contains('.'));
    functions.find(is_own)?.rsplit('/').next()
}

/// Sorts the causes in the API server's `is invalid: [a: ..., b: ...]`, which come in the order of a Go map, and
/// leaves out the objects that they quote, whose form changes between releases.
fn with_ordered_causes(text: &str) -> String {
    static PATTERNS: LazyLock<Result<[Regex; 3], regex::Error>> = LazyLock::new(|| {
        let list = Regex::new(r"(is invalid: )(?:\[(.*)\]|(.*))")?;
        Ok([list, Regex::new(r", ([\w.\[\]/-]+: [A-Z])")?, Regex::new(r"(Invalid value: )[\w.&*\[\]]*\{.*\}\]?:")?])
    });
    let Ok([list, next_cause, object]) = &*PATTERNS else { return text.to_owned() };
    let ordered = list.replace(text, |found: &Captures<'_>| {
        let causes = next_cause.replace_all(found.get(2).or(found.get(3)).map_or("", |it| it.as_str()), "\n$1");
        let mut causes: Vec<_> = causes.lines().map(|cause| object.replace(cause, "$1<object>:")).collect();
        causes.sort();
        format!("{}{}", &found[1], causes.join(", "))
    });
    ordered.into_owned()
}

fn shortened(text: &str) -> String {
    // FNV-1a, since the standard library's hash may change between releases.
    let digest = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    match text.char_indices().nth(LONGEST_ERROR) {
        Some((end, _)) => format!("{}{CUT} #{digest:08x}", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn error(text: &str) -> String {
        stable_error(Invariant::Applies, text.lines().next().unwrap(), text)
    }

    #[test]
    fn every_pattern_compiles() {
        VARYING.iter().for_each(|(from, _)| _ = Regex::new(from).unwrap());
    }

    #[rstest]
    #[case::uid("UID 0b1c6d3e-59f1-4a57-9d7c-1f2e3d4c5b6a", "UID 7f000000-0000-4000-8000-00000000abcd")]
    #[case::pod("pod web-7d9c5b6f8d-x2k4q failed", "pod web-58b7c9d4f-zzt9b failed")]
    #[case::generated_name(r#"Job "jobx7k2p" is gone"#, r#"Job "jobbb9zq" is gone"#)]
    #[case::address("Get https://127.0.0.1:40123/api: [::1]:5", "Get https://172.18.0.2:6443/api: localhost:77")]
    #[case::node_port("port 30080 is taken", "port 32767 is taken")]
    #[case::time("at 2026-01-02T03:04:05Z after 1m2.5s", "at 2027-11-12 13:14:15.123 +0000 UTC after 900ms")]
    #[case::go("goroutine 7 at 0xc000123456", "goroutine 130 at 0x26d62a526140")]
    #[case::revision("resourceVersion: \"431\" is old", "resourceVersion: \"1290\" is old")]
    #[case::path("open /tmp/plugin123: no", "open /home/a/tfconform-0123456789ab/work/w1/chart: no")]
    #[case::engine(
        "OpenTofu: registry.opentofu.org/a/b\nrun tofu",
        "Terraform: registry.terraform.io/a/b\n run  terraform"
    )]
    #[case::order(
        "x is invalid: [a.b: Required value, c[0]: Forbidden: x, y]",
        "x is invalid: [c[0]: Forbidden: x, y, a.b: Required value]"
    )]
    #[case::quoted_object(
        r#"x is invalid: spec: Invalid value: v1.Spec{A:"1"}: immutable"#,
        r#"x is invalid: spec: Invalid value: {"a":"1"}: immutable"#
    )]
    #[case::pod_diff("forbidden\n  core.PodSpec{\n- a\n}", "forbidden\n@@ -1,2 +1,2 @@\n- a")]
    fn what_varies_is_left_out(#[case] one: &str, #[case] other: &str) {
        assert_eq!(error(one), error(other));
    }

    #[rstest]
    #[case::field(
        "x is invalid: spec.ports[0].name: Required value",
        "x is invalid: spec.ports[1].name: Required value"
    )]
    #[case::below_a_general_summary("installation failed\nhook timed out", "installation failed\nname is in use")]
    #[case::status("the server answered 409", "the server answered 422")]
    #[case::name("Secret \"web-tls\" not found", "Secret \"web-token\" not found")]
    #[case::after_the_cut(&format!("{} a", "x ".repeat(300)), &format!("{} b", "x ".repeat(300)))]
    fn different_errors_stay_different(#[case] one: &str, #[case] other: &str) {
        assert_ne!(error(one), error(other));
        assert!(error(one).chars().count() < LONGEST_ERROR + 20);
    }

    #[test]
    fn a_panic_is_told_by_its_function_and_not_by_its_line() {
        let stack = "panic: nil map\ngoroutine 9 [running]:\npanic({0x1?, 0x2?})\n\truntime/panic.go:7 +0x1\n\
            encoding/json.Marshal(0x3)\n\tencoding/json/encode.go:1\nexample.com/p/kubernetes.(*R).expand({0x4})\n\tp/a.go:895";
        let error = stable_error(Invariant::NoCrash, "panic: nil map", stack);
        assert_eq!(error, "panic: nil map in kubernetes.(*R).expand");
    }
}
