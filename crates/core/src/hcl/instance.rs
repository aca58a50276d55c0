//! The addresses of resources, as the engine prints them.

/// Whether `instance` is `address` itself or something inside it, such as `address[0]`.
pub fn is_instance_of(instance: &str, address: &str) -> bool {
    instance.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
}

/// The first address in an error's text whose resource type is among `types`.
///
/// The engine gives no address with an error about a provider's answer, and names the resource only in its text.
pub fn first_in(text: &str, types: &std::collections::BTreeSet<String>) -> Option<String> {
    const KEY: &str = r#"(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?"#;
    let types = types.iter().map(|name| regex::escape(name)).collect::<Vec<_>>().join("|");
    let pattern = format!(r"\b(?:module\.[\w-]+{KEY}\.)*(?:data\.|ephemeral\.)?(?:{types})\.[\w-]+{KEY}");
    Some(regex::Regex::new(&pattern).ok()?.find(text)?.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("When applying changes to k_map.a, provider x.y produced", Some("k_map.a"))]
    #[case("Provider \"x.y/z\" produced an invalid value for data.k_map.a.\n\nThis is a bug", Some("data.k_map.a"))]
    #[case("the plan for module.m[0].k_map.a[\"b, c: d\"] to include", Some("module.m[0].k_map.a[\"b, c: d\"]"))]
    #[case("no other_k_map.a here", None)]
    fn an_address_is_read_by_its_grammar(#[case] text: &str, #[case] address: Option<&str>) {
        assert_eq!(super::first_in(text, &["k_map".to_owned()].into()).as_deref(), address);
    }
}
