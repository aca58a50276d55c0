//! Keeps Secret data and sensitive values out of everything that a run writes.
//!
//! They are hidden by their place (a Secret's `data`, what a plan marks as sensitive) and by their value, since a
//! value also turns up in messages, patches and other objects.

mod forms;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::Place;
use crate::object::{leaves, text};
use crate::observation::{FieldValue, Observations, Request, ResourceChange, Values};
use crate::verdict::{Finding, ScenarioResult};
use forms::Unquoted;

pub const HIDDEN: &str = "(sensitive)";
/// A shorter value would blot out parts of any text. It is still hidden by its place.
pub(crate) const SHORTEST: usize = 4;
/// The same for one line of a value that has several, which is often as common as `kind: Secret`.
const SHORTEST_LINE: usize = 24;
/// Lines of logs and messages are cut here, after they have been masked.
const LONGEST_LINE: usize = 2000;
const SECRET_PLACES: [&str; 3] =
    ["/data", "/stringData", "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration"];

/// The keys under which saved observations have values of the field that `object` and `pointer` name.
const FIELD_VALUES: [&str; 4] = ["value", "sent", "live", "to"];

/// The secret values of one scenario.
#[derive(Clone, Default)]
pub struct Mask(BTreeMap<String, Forms>);

/// What to look for in place of one secret.
#[derive(Clone)]
struct Forms {
    /// In a text as it is.
    exact: BTreeSet<String>,
    /// In a text without its quoting.
    unquoted: BTreeSet<String>,
}

/// The strings and numbers at or below a value, as text.
pub fn scalars(value: &Value) -> Vec<String> {
    let all = leaves(value).into_iter().map(|(_, leaf)| leaf);
    all.filter(|leaf| leaf.is_string() || leaf.is_number()).map(crate::object::plain).collect()
}

impl Mask {
    pub fn learn(&mut self, secret: &str) {
        if secret.trim().chars().count() < SHORTEST || self.0.contains_key(secret) {
            return;
        }
        // A log may hold only some lines of a long value.
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
        let mut exact: BTreeSet<_> = lines.chain([secret, secret.trim()]).map(str::to_owned).collect();
        let mut unquoted: BTreeSet<_> = exact.iter().map(|form| Unquoted::of(form).text).collect();
        unquoted.retain(|form| form.chars().count() >= SHORTEST);
        let quoted = Value::from(secret).to_string();
        exact.insert(quoted[1..quoted.len() - 1].to_owned());
        exact.extend(forms::encodings(secret));
        self.0.insert(secret.to_owned(), Forms { exact, unquoted });
    }

    /// Like [`Self::text`], for HCL. That may put a secret together from literals, so each one that is in a secret goes too.
    pub fn configuration(&self, hcl: &str) -> String {
        const ENDS: [char; 4] = ['"', '$', '{', '}'];
        let piece = |piece: &str| {
            let literal = piece.trim_end_matches(ENDS);
            let is_part =
                literal.trim().chars().count() >= SHORTEST && self.0.keys().any(|secret| secret.contains(literal));
            if is_part { piece.replace(literal, HIDDEN) } else { piece.to_owned() }
        };
        self.text(hcl).split_inclusive(ENDS).map(piece).collect()
    }

    /// Learns the data of each Secret at or below a value.
    pub fn learn_secrets(&mut self, value: &Value) {
        match value {
            Value::Object(_) if value["kind"] == "Secret" => {
                let data = [&value["data"], &value["stringData"]].into_iter().filter_map(Value::as_object).flatten();
                for secret in data.filter_map(|(_, secret)| secret.as_str()) {
                    self.learn(secret);
                    let decoded = BASE64_STANDARD.decode(secret).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                    decoded.iter().for_each(|plain| self.learn(plain));
                }
            }
            Value::Object(members) => members.values().for_each(|member| self.learn_secrets(member)),
            Value::Array(items) => items.iter().for_each(|item| self.learn_secrets(item)),
            _ => {}
        }
    }

    pub fn learn_plan(&mut self, changes: &[ResourceChange]) {
        for values in changes.iter().map(|change| &change.change) {
            for (value, marks) in [(&values.before, &values.before_sensitive), (&values.after, &values.after_sensitive)]
            {
                self.learn_secrets(value);
                each_marked(&mut value.clone(), marks, &mut |marked| {
                    scalars(marked).iter().for_each(|secret| self.learn(secret))
                });
            }
        }
    }

    /// Stops hiding a word that is public anyway. A token's Secret holds the name of its namespace, for one.
    pub fn spare(&mut self, word: &str) {
        self.0.retain(|secret, _| secret.trim() != word);
    }

    pub fn text(&self, text: &str) -> String {
        self.replace(text, |_| HIDDEN.to_owned())
    }

    /// The secrets that a text holds as they are.
    pub fn secrets_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.keys().map(String::as_str).filter(move |secret| text.contains(secret))
    }

    /// Like [`Self::text`], with another word for each secret, so that a configuration still changes where it did.
    pub fn numbered(&self, text: &str) -> String {
        self.replace(text, |index| format!("sensitive-{}", index + 1))
    }

    /// `word` is given the position of the secret among all. Secrets that overlap go as one.
    fn replace(&self, text: &str, word: impl Fn(usize) -> String) -> String {
        if self.0.is_empty() || text.len() < SHORTEST {
            return text.to_owned();
        }
        let (unquoted, mut found) = (Unquoted::of(text), Vec::<(Range<usize>, usize)>::new());
        for (index, forms) in self.0.values().enumerate() {
            for form in forms.exact.iter().filter(|form| form.len() <= text.len()) {
                found.extend(text.match_indices(form).map(|(start, _)| (start..start + form.len(), index)));
            }
            for form in forms.unquoted.iter().filter(|form| form.len() <= text.len()) {
                found.extend(unquoted.find(form).map(|range| (range, index)));
            }
        }
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut masked, mut end) = (String::new(), 0);
        for (range, index) in found {
            if let Some(between) = text.get(end..range.start) {
                masked.extend([between, &word(index)]);
            }
            end = end.max(range.end);
        }
        masked + &text[end..]
    }

    /// Masks text and only then shortens its long lines, since the start of a secret would no longer be recognised.
    pub fn log(&self, text: &str) -> String {
        let masked = self.text(text);
        masked.split('\n').map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)]).collect::<Vec<_>>().join("\n")
    }

    pub fn value(&self, value: &Value) -> Value {
        let mut masked = value.clone();
        hide_secrets(&mut masked);
        self.hide_by_value(masked)
    }

    fn hide_by_value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Number(number) if self.0.contains_key(&number.to_string()) => HIDDEN.into(),
            Value::Array(items) => items.into_iter().map(|item| self.hide_by_value(item)).collect(),
            Value::Object(members) => {
                members.into_iter().map(|(key, member)| (self.text(&key), self.hide_by_value(member))).collect()
            }
            other => other,
        }
    }

    pub fn plan(&self, changes: &[ResourceChange]) -> Value {
        let masked = |change: &ResourceChange| ResourceChange { change: plan_values(&change.change), ..change.clone() };
        self.value(&json!(changes.iter().map(masked).collect::<Vec<_>>()))
    }

    pub fn request(&self, request: &Request) -> Request {
        let mut body = request.body.clone();
        if request.url.split(['/', '?']).any(|part| part == "secrets") {
            match &mut body {
                Value::Array(operations) => operations.iter_mut().for_each(|operation| {
                    let path = text(operation, "/path").to_owned();
                    operation.get_mut("value").into_iter().for_each(|value| hide_in_secret(&path, value));
                }),
                object => hide_in_secret("", object),
            }
        }
        let refusal = request.refusal.as_deref().map(|refusal| self.text(refusal));
        let (url, object) = (self.text(&request.url), request.object.as_deref().map(|object| self.text(object)));
        Request { url, object, body: self.value(&body), refusal, ..request.clone() }
    }

    pub fn result(&self, result: &mut ScenarioResult) {
        result.findings.iter_mut().chain(&mut result.waived).for_each(|finding| self.finding(finding));
        let (mut texts, mut addresses) = (Vec::from_iter(result.ending.reason_mut()), Vec::new());
        for excuse in &mut result.excused {
            texts.extend(excuse.object.iter_mut().chain(&mut excuse.path).chain([&mut excuse.reason]));
        }
        for unchecked in &mut result.unchecked {
            texts.extend(unchecked.path.iter_mut().chain([&mut unchecked.reason]));
            addresses.extend(&mut unchecked.resource);
        }
        for warning in &mut result.warnings {
            texts.extend([&mut warning.summary, &mut warning.detail]);
            addresses.extend(&mut warning.resource);
        }
        for row in &mut result.objects {
            texts.extend(row.why.iter_mut().chain([&mut row.object]));
            addresses.extend(&mut row.resource);
        }
        for made_up in result.exercised.iter_mut().flat_map(|it| &mut it.made_up) {
            texts.push(&mut made_up.value);
            addresses.push(&mut made_up.block);
        }
        for upgrade in &mut result.upgrades {
            texts.extend(&mut upgrade.why);
            addresses.push(&mut upgrade.resource);
        }
        texts.into_iter().for_each(|text| *text = self.log(text));
        addresses.into_iter().for_each(|address| self.address(address));
    }

    /// Of a resource's address, only an instance's key can come from a value.
    fn address(&self, address: &mut String) {
        if let Some((start, keys)) = address.split_once('[') {
            *address = format!("{start}[{}", self.text(keys));
        }
    }

    /// The observations as JSON. Judging them again gives the same verdict, unless it rests on a hidden value.
    pub fn observations(&self, observed: &Observations) -> Value {
        let mut masked = serde_json::to_value(observed).unwrap_or_default();
        self.hide_by_place(&mut masked);
        self.value(&masked)
    }

    /// Finds the requests and the plans in saved observations, by the keys that hold them.
    fn hide_by_place(&self, value: &mut Value) {
        match value {
            Value::Object(members) if members.contains_key("after_sensitive") => {
                *value = json!(Values::deserialize(&*value).ok().map(|values| plan_values(&values)));
            }
            Value::Object(members) => {
                let in_secret = members.get("object").is_some_and(|id| text(id, "").starts_with("/Secret/"));
                let pointer = members.get("pointer").and_then(Value::as_str).filter(|_| in_secret).map(str::to_owned);
                for (key, member) in members {
                    if let Some(pointer) = pointer.as_ref().filter(|_| FIELD_VALUES.contains(&key.as_str())) {
                        hide_in_secret(pointer, member);
                    }
                    match (key == "requests").then(|| Vec::<Request>::deserialize(&*member)) {
                        Some(Ok(requests)) => *member = requests.iter().map(|it| json!(self.request(it))).collect(),
                        _ => self.hide_by_place(member),
                    }
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_by_place(item)),
            _ => {}
        }
    }

    fn finding(&self, finding: &mut Finding) {
        let in_secret = finding.object.as_deref().is_some_and(|object| object.starts_with("Secret/"));
        for value in [&mut finding.actual, &mut finding.expected] {
            if let Some(path) = finding.path.as_deref().filter(|_| in_secret) {
                hide_in_secret(path, value);
            }
            *value = self.value(value);
        }
        let Finding { message, detail, object, stable_object, path, notes, triage, .. } = finding;
        let change = triage.iter_mut().map(|triage| &mut triage.change);
        for text in
            [detail, object, stable_object, path].into_iter().flatten().chain(notes).chain(change).chain([message])
        {
            *text = self.log(text);
        }
        finding.resource.iter_mut().for_each(|address| self.address(address));
        finding.requests = finding.requests.iter().map(|request| self.request(request)).collect();
        finding
            .place
            .iter_mut()
            .for_each(|place| place.text = self.configuration(&place.text).chars().take(Place::LONGEST_TEXT).collect());
    }
}

/// The value of a field for a message, hidden if it is a Secret's.
pub fn shown(field: &FieldValue, value: &Value) -> String {
    let mut value = value.clone();
    if field.object.kind == "Secret" {
        hide_in_secret(&field.pointer, &mut value);
    }
    if value.is_null() { "nothing".to_owned() } else { value.to_string() }
}

/// A planned change with what is secret by its place hidden.
pub fn plan_values(values: &Values) -> Values {
    let mut masked = values.clone();
    for value in [&mut masked.before, &mut masked.after] {
        hide_secrets(value);
        // What is sensitive on one side was, or will be, on the other.
        each_marked(value, &values.before_sensitive, &mut hide);
        each_marked(value, &values.after_sensitive, &mut hide);
    }
    masked
}

fn each_leaf(value: &mut Value, visit: &impl Fn(&mut Value)) {
    match value {
        Value::Object(members) => members.values_mut().for_each(|member| each_leaf(member, visit)),
        Value::Array(items) => items.iter_mut().for_each(|item| each_leaf(item, visit)),
        Value::Null => {}
        leaf => visit(leaf),
    }
}

fn each_marked(value: &mut Value, marks: &Value, visit: &mut impl FnMut(&mut Value)) {
    match (value, marks) {
        (value, Value::Bool(true)) => visit(value),
        (Value::Object(members), Value::Object(_)) => {
            members.iter_mut().for_each(|(key, v)| each_marked(v, &marks[key], visit))
        }
        (Value::Array(items), Value::Array(marks)) => {
            items.iter_mut().zip(marks).for_each(|(v, mark)| each_marked(v, mark, visit))
        }
        _ => {}
    }
}

fn hide(value: &mut Value) {
    each_leaf(value, &|leaf| *leaf = HIDDEN.into());
}

/// Hides what is secret in the part of a Secret that stands at `pointer`.
fn hide_in_secret(pointer: &str, part: &mut Value) {
    for place in SECRET_PLACES {
        if crate::object::diff::is_within(pointer, place) {
            hide(part);
        } else if let Some(below) = place.strip_prefix(pointer).and_then(|rest| part.pointer_mut(rest)) {
            hide(below);
        }
    }
}

fn hide_secrets(value: &mut Value) {
    match value {
        Value::Object(_) if value["kind"] == "Secret" => hide_in_secret("", value),
        Value::Object(members) => members.values_mut().for_each(hide_secrets),
        Value::Array(items) => items.iter_mut().for_each(hide_secrets),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// What Go's `encoding/json`, Go's `%q`, HCL and YAML make of a text.
    fn quoted(text: &str, way: usize) -> String {
        let json = Value::from(text).to_string();
        match way {
            0 => json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
            1 => json.replace("\\u0001", "\\x01"),
            2 => json.replace("${", "$${").replace("%{", "%%{"),
            3 => format!("'{}'", text.replace('\'', "''").replace(' ', "\n    ")),
            _ => json.replace('é', "\\u00E9").replace('🔑', "\\U0001F511"),
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_secret_is_hidden_however_often_it_is_quoted(
            middle in r#"[a-z0-9&<>"'\\ $%{}/+é🔑\n\t\x01]{0,12}"#,
            ways in prop::collection::vec(0..5_usize, 0..4),
        ) {
            let (secret, mut mask) = (format!("HEAD{middle}TAIL"), Mask::default());
            mask.learn(&secret);
            let text = ways.iter().fold(format!("before={secret};after"), |text, way| quoted(&text, *way));
            let masked = mask.text(&text);
            prop_assert!(masked.contains("before=(sensitive);after"), "{} in {}", masked, text);
        }
    }

    #[test]
    fn a_secret_is_hidden_in_a_url_in_bytes_in_a_key_and_inside_other_base64() {
        let mut mask = Mask::default();
        mask.learn("a&b c/hunter2");
        mask.learn("Go!!");
        mask.learn("40417");
        for text in ["a%26b+c%2Fhunter2", "a&b%20c%2Fhunter2", "0x47, 0x6f, 0x21, 0x21", "71 111 33 33"] {
            assert_eq!(mask.text(text), HIDDEN);
        }
        for user in ["me:", "you:", "they:"] {
            assert!(mask.text(&BASE64_STANDARD.encode(format!("{user}a&b c/hunter2@host"))).contains(HIDDEN));
        }
        assert_eq!(mask.value(&json!({"Go!!": 40417, "port": 80})), json!({HIDDEN: HIDDEN, "port": 80}));
        assert_eq!(mask.numbered("Go!! 40417"), "sensitive-2 sensitive-1");
    }

    #[test]
    fn a_secret_is_hidden_in_each_of_its_forms() {
        let mut mask = Mask::default();
        mask.learn_secrets(
            &json!([{"kind": "Secret", "data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "say \"hi\""}}]),
        );
        mask.learn("sensitive");
        assert_eq!(
            mask.text(r#"hunter2 aHVudGVyMg== "say \"hi\"" hunter"#),
            r#"(sensitive) (sensitive) "(sensitive)" hunter"#
        );
    }

    #[test]
    fn a_secret_that_is_longer_than_a_log_line_or_has_several_is_hidden() {
        let (long, key) = ("hush".repeat(1000), format!("BEGIN\n{}\n{}\nEND", "a1".repeat(32), "b2".repeat(32)));
        let mut mask = Mask::default();
        mask.learn(&long);
        mask.learn(&key);
        let log = mask.log(&format!("bad value {long}\n  {}\n{}", "b2".repeat(32), "x".repeat(3000)));
        assert_eq!(log, format!("bad value (sensitive)\n  (sensitive)\n{}", "x".repeat(2000)));
    }

    #[test]
    fn a_short_secret_is_hidden_by_its_place() {
        let body = json!([{"path": "/data/pin", "value": "MQ=="}, {"path": "/metadata/labels", "value": {"a": "b"}}]);
        let url = "/api/v1/namespaces/default/secrets/s".to_owned();
        let request = Request { method: "PATCH".into(), url, status: 200, body, ..Request::default() };
        let masked = Mask::default().request(&request).body;
        assert_eq!((&masked[0]["value"], &masked[1]["value"]), (&json!(HIDDEN), &json!({"a": "b"})));

        let (before, after_sensitive) = (json!({"pin": [1], "name": "n"}), json!({"pin": true}));
        let masked = plan_values(&Values { before, after_sensitive, ..Values::default() });
        assert_eq!(masked.before, json!({"pin": [HIDDEN], "name": "n"}));
    }
}
