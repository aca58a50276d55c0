//! A variable's type, as far as it says which values to make up and which fields to take out.

use hcl_edit::expr::{Expression, ObjectKey};

use tfconform_core::hcl::{expression, quote};
use tfconform_core::modules::made_up::Instance;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Type {
    #[default]
    Any,
    String,
    Number,
    Bool,
    /// Also a set.
    List(Box<Type>),
    Tuple(Vec<Type>),
    Map(Box<Type>),
    Object(Vec<Field>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub name: String,
    pub of: Type,
    pub is_optional: bool,
}

impl Type {
    pub fn parse(constraint: &str) -> Self {
        expression::parse(constraint).map(|it| Self::of(&it)).unwrap_or_default()
    }

    fn of(expression: &Expression) -> Self {
        let call = expression.as_func_call();
        let name = call.map(|it| it.name.name.as_str()).or(expression.as_variable().map(|it| it.as_str()));
        let argument = call.and_then(|it| it.args.get(0));
        let inner = || Box::new(argument.map(Self::of).unwrap_or_default());
        match name.unwrap_or_default() {
            "string" => Self::String,
            "number" => Self::Number,
            "bool" => Self::Bool,
            "optional" => *inner(),
            "list" | "set" => Self::List(inner()),
            "map" => Self::Map(inner()),
            "tuple" => {
                Self::Tuple(argument.and_then(Expression::as_array).into_iter().flatten().map(Self::of).collect())
            }
            "object" => {
                let field = |key: &ObjectKey, of: &Expression| {
                    let name = key.as_ident().map(|it| it.as_str()).or_else(|| key.as_expr()?.as_str())?.to_owned();
                    let is_optional = of.as_func_call().is_some_and(|it| it.name.name.as_str() == "optional");
                    Some(Field { name, of: Self::of(of), is_optional })
                };
                let members = argument.and_then(Expression::as_object).into_iter().flatten();
                Self::Object(members.filter_map(|(key, value)| field(key, value.expr())).collect())
            }
            _ => Self::Any,
        }
    }

    /// An expression for a value of this type that is not empty. `conditions` are those of the variable's validations.
    pub fn made_up(&self, name: &str, conditions: &[String]) -> String {
        let instance = Instance::default();
        match self {
            Self::Any | Self::String => quote(&valid_text(name, conditions, instance.text(name))),
            Self::Number => valid_number(name, conditions, instance.number(name)).to_string(),
            Self::Bool => "false".to_owned(),
            Self::List(item) => format!("[{}]", item.made_up(name, conditions)),
            Self::Tuple(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| it.made_up(name, &[]))).join(", "))
            }
            Self::Map(item) if name.ends_with("limits") || name.ends_with("requests") => {
                format!("{{ memory = {} }}", item.made_up("memory", &[]))
            }
            Self::Map(item) => format!("{{ made-up = {} }}", item.made_up("value", conditions)),
            Self::Object(fields) => {
                let has_required = fields.iter().any(|it| !it.is_optional);
                let is_set =
                    |it: &&Field| !it.is_optional || (!has_required && matches!(it.of, Self::String | Self::Number));
                let own = |field: &Field| {
                    Vec::from_iter(conditions.iter().filter(|it| it.contains(&format!(".{}", field.name))).cloned())
                };
                let members = fields
                    .iter()
                    .filter(is_set)
                    .map(|it| format!("{} = {}", quote(&it.name), it.of.made_up(&it.name, &own(it))));
                format!("{{ {} }}", Vec::from_iter(members).join(", "))
            }
        }
    }
}

/// The first capture of each match in the conditions. A wrong guess costs only a refusal by the engine.
fn captures(conditions: &[String], pattern: &str) -> Vec<String> {
    let found = regex::Regex::new(pattern).into_iter().flat_map(|pattern| {
        Vec::from_iter(
            conditions
                .iter()
                .flat_map(|it| pattern.captures_iter(it))
                .filter_map(|it| Some(it.get(1)?.as_str().to_owned())),
        )
    });
    found.collect()
}

fn valid_text(name: &str, conditions: &[String], plain: String) -> String {
    const TEXT: &str = r#"("(?:[^"\\]|\\.)+")"#;
    let first =
        |pattern: String| captures(conditions, &pattern).iter().find_map(|it| serde_json::from_str::<String>(it).ok());
    let listed = first(format!(r#"contains\(\s*(?:toset\()?\[\s*(?:"",\s*)?{TEXT}"#))
        .or_else(|| first(format!(r"{}\s*==\s*{TEXT}", regex::escape(name))));
    let misfit =
        first(format!(r"[^!]can\(\s*regex\(\s*{TEXT}")).or_else(|| first(format!(r"^can\(\s*regex\(\s*{TEXT}")));
    let misfit = misfit.filter(|it| regex::Regex::new(it).is_ok_and(|pattern| !pattern.is_match(&plain)));
    let prefixed = first(format!(r"startswith\([^,]+,\s*{TEXT}")).map(|start| format!("{start}{plain}"));
    let longest =
        captures(conditions, r"length\([^)]*\)\s*<=?\s*(\d+)").iter().filter_map(|it| it.parse::<usize>().ok()).min();
    let short = || {
        plain
            .chars()
            .take(longest.map_or(usize::MAX, |it| it.max(2) - 1))
            .collect::<String>()
            .trim_end_matches('-')
            .to_owned()
    };
    listed.or_else(|| tfconform_core::input::pattern::sample(&misfit?)).or(prefixed).unwrap_or_else(short)
}

fn valid_number(name: &str, conditions: &[String], plain: i64) -> i64 {
    let numbers =
        |pattern: &str| Vec::from_iter(captures(conditions, pattern).iter().filter_map(|it| it.parse::<i64>().ok()));
    let bound = |sign: &str| numbers(&format!(r"{}\s*{sign}\s*(-?\d+)", regex::escape(name))).into_iter();
    let least = bound(">=").chain(bound(">").map(|it| it.saturating_add(1))).max().unwrap_or(i64::MIN);
    let most = bound("<=").chain(bound("<").map(|it| it.saturating_sub(1))).min().unwrap_or(i64::MAX);
    numbers(r"contains\(\s*\[\s*(-?\d+)").first().copied().unwrap_or(plain.min(most).max(least))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("string", r#"contains(["dev", "prod"], var.x)"#, r#""dev""#)]
    #[case("string", r#"can(regex("^v[0-9]+\\.[0-9]$", var.x))"#, r#""v1.1""#)]
    #[case("number", "var.x > 2 && var.x <= 9", "3")]
    #[case("list(object({ port = number, tls = optional(bool) }))", "", r#"[{ "port" = 8080 }]"#)]
    #[case("object({ mode = string })", r#"var.x.mode == "a" || var.x.mode == "b""#, r#"{ "mode" = "a" }"#)]
    fn a_made_up_value_follows_the_type_and_the_validation(
        #[case] of: &str,
        #[case] condition: &str,
        #[case] value: &str,
    ) {
        assert_eq!(Type::parse(of).made_up("x", &[condition.to_owned()]), value);
    }
}
