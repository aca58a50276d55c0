//! Relates a path in a configuration to paths in live objects, plans and error messages, by likeness of names.
//!
//! A provider's names are only like the API's (`volume` for `volumes`, `ceph_fs` for `cephfs`). Where the likeness
//! fails, nothing is attributed, and the case runs again in an object of its own.

/// One step of a path, in whatever notation it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    Name(String),
    Index(usize),
}

/// Splits `/a/0/b`, `a[0].b` or `a.0.b`.
pub(crate) fn tokens(path: &str) -> Vec<Token> {
    let separators: &[char] = if path.starts_with('/') { &['/'] } else { &['.', '[', ']', '"'] };
    let parts = path.split(separators).filter(|part| !part.is_empty());
    parts.map(|part| part.parse().map_or_else(|_| Token::Name(part.to_owned()), Token::Index)).collect()
}

/// The names in a path, without its indices.
pub(crate) fn names(path: &str) -> Vec<String> {
    let name = |token| if let Token::Name(name) = token { Some(name) } else { None };
    tokens(path).into_iter().filter_map(name).collect()
}

/// `path` and the blocks around it, outermost first.
pub(crate) fn prefixes(path: &[String]) -> Vec<Vec<String>> {
    (1..=path.len()).map(|depth| path[..depth].to_vec()).collect()
}

/// A name without case, underscores or a plural ending.
pub(crate) fn stem(name: &str) -> String {
    let flat = name.replace('_', "").to_lowercase();
    match flat.strip_suffix("ies") {
        Some(rest) => format!("{rest}y"),
        None => flat.trim_end_matches(['s', 'e']).to_owned(),
    }
}

/// Whether `path` is at or below `prefix`. An index that `prefix` does not give matches any.
pub(crate) fn is_within(path: &[Token], prefix: &[Token]) -> bool {
    let mut path = path.iter();
    prefix.iter().all(|token| match token {
        Token::Index(_) => path.next() == Some(token),
        Token::Name(name) => {
            matches!(path.find(|it| matches!(it, Token::Name(_))), Some(Token::Name(it)) if stem(it) == stem(name))
        }
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("/spec/volumes/2/cephfs/user", "spec.volume[2]", true)]
    #[case("/spec/volumes/12/cephfs/user", "spec.volume[2]", false)]
    #[case("/spec/volumes", "spec.volume[2]", false)]
    #[case("spec[0].volume[2].name", "spec.volume[2]", true)]
    #[case("spec.0.container.0.stdin", "spec.container.stdin", true)]
    #[case("/spec/containers/0/stdinOnce", "spec.container.stdin", false)]
    #[case("/spec/hostAliases/0/ip", "spec.host_aliases", true)]
    #[case("/behavior/policies/0", "behavior.policy", true)]
    #[case("/spec/initContainers/0/tty", "spec.container.tty", false)]
    fn a_path_is_within_a_place_by_likeness(#[case] path: &str, #[case] prefix: &str, #[case] expected: bool) {
        assert_eq!(is_within(&tokens(path), &tokens(prefix)), expected);
    }
}
