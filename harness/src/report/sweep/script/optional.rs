//! The lines of a script for a finding of an optional check.

use serde_json::{Value, json};
use tfconform_core::invariant::Invariant;
use tfconform_core::object::diff::put;
use tfconform_core::object::text;
use tfconform_core::verdict::Finding;
use tfconform_sweep::{Circumstances, Symptom};

use super::fails;
use super::kubectl::{as_read, kubectl_get, quote, read_json};

const REFUSE: &str = include_str!("refuse.sh");

/// The file that names the earlier provider of an `upgrade` finding.
pub(in crate::report::sweep) const EARLIER_VERSIONS: &str = "versions-before.tf";

struct Script<'a> {
    finding: &'a Finding,
    seen: &'a Circumstances,
    /// The command that applies the finding's own step.
    apply: String,
}

/// These checks work on a fresh create, so only the finding's step counts, and for an update the one before it.
pub(super) fn lines(symptom: Symptom, finding: &Finding, steps: usize, seen: &Circumstances) -> Option<Vec<String>> {
    let script = Script { finding, seen, apply: format!("apply {}", finding.step.min(steps)) };
    let body = match symptom {
        Symptom::Optional(Invariant::Upgrade) => return seen.upgraded_from.is_some().then(|| script.upgrade()),
        Symptom::Optional(Invariant::Faithful) => script.faithful(),
        Symptom::Optional(Invariant::Drift) => script.drift(),
        Symptom::Optional(Invariant::Import) => script.import(),
        Symptom::Optional(Invariant::Neighbours) => script.neighbours(),
        Symptom::Optional(Invariant::Recovery) => script.recovery(),
        _ => None,
    };
    Some([vec!["begin".to_owned()], body?].concat())
}

impl Script<'_> {
    fn get(&self) -> Option<String> {
        Some(kubectl_get(self.seen.object.as_ref()?, self.finding))
    }

    fn pointer(&self) -> Option<&str> {
        self.finding.path.as_deref().filter(|path| path.starts_with('/'))
    }

    fn read(&self) -> Option<String> {
        Some(read_json(&self.get()?, self.pointer()?))
    }

    /// `patch` is a word of the shell's.
    fn patch(&self, kind: &str, patch: &str) -> Option<String> {
        Some(format!("{} -o json | kubectl patch -f - --type {kind} -p {patch}", self.get()?))
    }

    fn set(&self, path: &str, value: &Value) -> Option<String> {
        let operation = match value {
            Value::Null => json!([{"op": "remove", "path": path}]),
            value => json!([{"op": "replace", "path": path, "value": value}]),
        };
        Some(format!("{} || broken", self.patch("json", &quote(&operation.to_string()))?))
    }

    fn apply_previous(&self) -> String {
        format!("apply {}", self.finding.step.saturating_sub(1).max(1))
    }

    fn faithful(&self) -> Option<Vec<String>> {
        let value = as_read(self.seen.object.as_ref()?.pointer(self.pointer()?).unwrap_or(&Value::Null));
        Some(vec![
            format!("{} && {} || broken", self.apply, self.read()?),
            format!(r#"[ "$live" != {value} ] || shown "the object has $live, which the plan did not show.""#),
        ])
    }

    fn drift(&self) -> Option<Vec<String>> {
        let read = self.read()?;
        Some(vec![
            format!("{} && {read} && configured=$live || broken", self.apply),
            self.set(self.pointer()?, &self.finding.actual)?,
            fails(&self.apply, "the apply after the change"),
            format!("{read} || broken"),
            r#"[ "$live" = "$configured" ] || shown "the next apply leaves $live in place of $configured.""#.to_owned(),
        ])
    }

    fn import(&self) -> Option<Vec<String>> {
        let (address, id) = (quote(self.finding.resource.as_ref()?), quote(self.seen.import_id.as_ref()?));
        // A plan after an import also sets what exists only in Terraform, so it has to name the field.
        let (_, name) = self.finding.field.as_ref()?.rsplit_once('.')?;
        let changes = ["+", "-", "~"].map(|sign| format!("-e {}", quote(&format!("{sign} {name} ")))).join(" ");
        Some(vec![
            format!(
                "{} && engine state rm {address} && engine import -input=false {address} {id} || broken",
                self.apply
            ),
            fails("engine plan -no-color -input=false >plan.txt && cat plan.txt", "the plan after an import"),
            format!(
                "! grep -F {changes} -e 'must be replaced' plan.txt || shown 'the plan after an import changes it.'"
            ),
            fails(&self.apply, "the apply after an import"),
        ])
    }

    fn upgrade(&self) -> Vec<String> {
        let plan = "engine plan -detailed-exitcode -input=false";
        vec![
            format!("begin {EARLIER_VERSIONS}"),
            format!("{} && use || broken", self.apply),
            format!("{plan} || shown 'the plan after the upgrade is not empty.'"),
        ]
    }

    fn neighbours(&self) -> Option<Vec<String>> {
        let Circumstances { added, drifted, .. } = self.seen;
        let (mut addition, mut removal) = (json!({}), json!({}));
        for field in added {
            put(&mut addition, &field.pointer, field.value.clone());
            put(&mut removal, field.pointer.trim_end_matches("/-"), Value::Null);
        }
        // An object whose owner does not exist is deleted.
        let mut addition = quote(&addition.to_string());
        for uid in added.iter().filter_map(|field| field.value["uid"].as_str()) {
            addition = addition.replace(uid, r#"'"$(kubectl get namespace default -o 'jsonpath={.metadata.uid}')"'"#);
        }
        let first = if drifted.is_empty() { self.apply_previous() } else { self.apply.clone() };
        let mut lines = vec![format!("{first} || broken")];
        lines.extend(drifted.iter().filter_map(|field| self.set(&field.pointer, &field.value)));
        // The finalizer among the additions would hold up the clean-up.
        let take_off = self.patch("merge", &quote(&removal.to_string()))?;
        lines.extend([
            format!("{} || broken", self.patch("merge", &addition)?),
            self.read().map(|read| format!("{read} && before=$live")).unwrap_or_default(),
            format!("{}; applied=$?", self.apply),
            self.read().unwrap_or_default(),
            take_off,
            fails(r#"[ "$applied" = 0 ]"#, "the update beside other writers"),
            r#"[ "${live:-}" = "${before:-}" ] || shown "the update leaves $live in place of $before.""#.to_owned(),
        ]);
        lines.retain(|line| !line.is_empty());
        Some(lines)
    }

    /// A webhook can fail a write, and no read.
    fn recovery(&self) -> Option<Vec<String>> {
        let failed = self.finding.requests.iter().find(|request| request.injected)?;
        let kind = quote(text(self.seen.object.as_ref()?, "/kind"));
        let previous = if self.finding.step > 1 { self.apply_previous() } else { "true".to_owned() };
        let (operation, before, command) = match failed.method.as_str() {
            "GET" => return None,
            "POST" => ("CREATE", previous, self.apply.as_str()),
            "DELETE" if self.finding.step == 1 => ("DELETE", self.apply.clone(), "destroy"),
            "DELETE" => ("DELETE", previous, self.apply.as_str()),
            _ => ("UPDATE", previous, self.apply.as_str()),
        };
        let read = self.read().or(self.get().map(|get| format!("live=$({get} -o name)")))?;
        Some(vec![
            REFUSE.to_owned(),
            format!("{before} && {command} && {read} && expected=$live && clear_away && set_up || broken"),
            format!("{before} && refuse {operation} {kind} || broken"),
            format!("{command}; allow || broken"),
            fails(command, "once the fault is over, the next run"),
            format!("{read} || broken"),
            r#"[ "$live" = "$expected" ] || shown "the next run leaves $live in place of $expected.""#.to_owned(),
        ])
    }
}
