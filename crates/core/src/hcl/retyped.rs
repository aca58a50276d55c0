//! Finds the resources that a step moves to another type, and otherwise leaves as they were.

use serde_json::Value;

use super::{Config, Node};

/// The addresses of one resource before and after a `moved` block.
#[derive(Debug, PartialEq, Eq)]
pub struct Retyped {
    pub from: String,
    pub to: String,
}

impl Config {
    /// A resource with a value that is not written out is not among them, since that value may have changed.
    pub fn retyped_since(&self, earlier: &Config) -> Vec<Retyped> {
        self.blocks("moved").filter_map(|moved| self.retyped_by(moved, earlier)).collect()
    }

    fn retyped_by(&self, moved: &Node, earlier: &Config) -> Option<Retyped> {
        let from = moved.child("from")?.reference()?;
        let to = moved.child("to")?.reference()?;
        let before = earlier.blocks("resource").find(|it| it.symbol() == from)?;
        let after = self.blocks("resource").find(|it| it.symbol() == to)?;
        let has_other_type = before.labels().first() != after.labels().first();
        let is_unchanged = in_any_syntax(before.literal()?) == in_any_syntax(after.literal()?);
        (has_other_type && is_unchanged).then(|| Retyped { from: from.to_owned(), to: to.to_owned() })
    }
}

/// One block, an object and a list of one object all come to the same.
fn in_any_syntax(value: Value) -> Value {
    match value {
        Value::Array(mut items) if matches!(items[..], [Value::Object(_)]) => in_any_syntax(items.remove(0)),
        Value::Array(items) => items.into_iter().map(in_any_syntax).collect(),
        Value::Object(members) => members.into_iter().map(|(name, member)| (name, in_any_syntax(member))).collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::same_text("limits { cpu = 1 }", "pod_v1", "limits { cpu = 1 }", true)]
    #[case::as_an_object("limits { cpu = 1 }", "pod_v1", "limits = { cpu = 1 }", true)]
    #[case::as_a_list("limits { cpu = 1 }", "pod_v1", "limits = [{ cpu = 1 }]", true)]
    #[case::another_value("limits { cpu = 1 }", "pod_v1", "limits { cpu = 2 }", false)]
    #[case::a_reference("cpu = var.cpu", "pod_v1", "cpu = var.cpu", false)]
    #[case::only_renamed("cpu = 1", "pod", "cpu = 1", false)]
    fn only_the_type_may_differ(#[case] was: &str, #[case] r#type: &str, #[case] now: &str, #[case] counts: bool) {
        let earlier = Config::parse(&format!("resource \"pod\" \"a\" {{\n{was}\n}}")).unwrap();
        let text = format!("resource \"{type}\" \"b\" {{\n{now}\n}}\nmoved {{\nfrom = pod.a\nto = {type}.b\n}}");
        let expected = if counts { vec![Retyped { from: "pod.a".into(), to: "pod_v1.b".into() }] } else { Vec::new() };
        assert_eq!(Config::parse(&text).unwrap().retyped_since(&earlier), expected);
    }
}
