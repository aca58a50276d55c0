//! The `moved` blocks of a module, by which an address in a known-failures file leads to today's.

/// Each earlier address with its later one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Moves(pub Vec<[String; 2]>);

impl Moves {
    /// Where an address has gone, through any chain of moves.
    pub fn follow(&self, address: &str) -> String {
        let (mut address, mut unused) = (address.to_owned(), Vec::from_iter(&self.0));
        let moved = |address: &str, [from, to]: &[String; 2]| {
            // A move that names an instance on either side is of that instance alone.
            let takes_instances = !from.ends_with(']') && !to.ends_with(']');
            let is_boundary =
                |rest: &&str| rest.is_empty() || rest.starts_with('.') || (takes_instances && rest.starts_with('['));
            address.strip_prefix(from.as_str()).filter(is_boundary).map(|rest| format!("{to}{rest}"))
        };
        while let Some((at, next)) = unused.iter().enumerate().find_map(|(at, one)| Some((at, moved(&address, one)?))) {
            address = next;
            unused.remove(at);
        }
        address
    }
}

#[cfg(test)]
mod tests {
    use super::Moves;

    #[rstest::rstest]
    #[case("t.a", "t.c")]
    #[case("t.a[\"x\"]", "t.c[\"x\"]")]
    #[case("t.ab", "t.ab")]
    #[case("t.one", "t.one[0]")]
    #[case("t.one[1]", "t.one[1]")]
    #[case("module.old[0].t.x", "module.new[0].t.x")]
    fn an_address_follows_its_moves(#[case] address: &str, #[case] now: &str) {
        let moves = [["t.b", "t.c"], ["t.a", "t.b"], ["t.one", "t.one[0]"], ["module.old", "module.new"]];
        let moves = Moves(moves.map(|ends| ends.map(str::to_owned)).into());
        assert_eq!(moves.follow(address), now);
    }
}
