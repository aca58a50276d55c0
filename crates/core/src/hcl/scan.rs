//! Finds the blocks, attributes, objects and lists in HCL. Any other expression stays text, for the engine to judge.

use super::{Extent, Node, Shape, SyntaxError};

const DEEPEST: usize = 64;

pub(super) fn nodes(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let mut scanner = Scanner { text, at: 0, depth: 0 };
    let nodes = scanner.body()?;
    if scanner.rest().is_empty() { Ok(nodes) } else { Err(scanner.error("nothing is open that this could close")) }
}

#[derive(Clone, Copy)]
struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

/// Whether the end of a line ends an expression. It does not in a list or between parentheses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lines {
    End,
    Continue,
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn error(&self, message: &str) -> SyntaxError {
        let before = &self.text[..self.at];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        SyntaxError { message: message.to_owned(), line: before.matches('\n').count() + 1, column }
    }

    fn take(&mut self, start: &str) -> bool {
        let is_there = self.rest().starts_with(start);
        self.at += if is_there { start.len() } else { 0 };
        is_there
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !fits(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// Passes over spaces and comments.
    fn skip(&mut self, lines: Lines) {
        loop {
            self.take_while(|c| c.is_whitespace() && (c != '\n' || lines == Lines::Continue));
            if self.take("#") || self.take("//") {
                self.take_while(|c| c != '\n');
            } else if let Some(length) = self.rest().strip_prefix("/*").and_then(|rest| rest.find("*/")) {
                self.at += length + "/**/".len();
            } else {
                return;
            }
        }
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, SyntaxError>) -> Result<T, SyntaxError> {
        if self.depth == DEEPEST {
            return Err(self.error("it is nested too deeply"));
        }
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        done
    }

    /// Passes over a string, a heredoc, a pair of brackets with all that is in it, or else one character.
    fn token(&mut self) -> Result<(), SyntaxError> {
        let start = *self;
        let Some(first) = self.rest().chars().next() else { return Err(self.error("the text ends too early")) };
        if self.take("<<") {
            self.take("-");
            let mark = self.take_while(is_name);
            for line in self.rest().split_inclusive('\n') {
                if line.trim() == mark && !mark.is_empty() {
                    self.at += line.trim_end().len();
                    return Ok(());
                }
                self.at += line.len();
            }
            return Err(start.error("this heredoc has no end"));
        }
        self.at += first.len_utf8();
        let closer = match first {
            '"' => return self.string_to_its_end(start),
            '(' => ")",
            '[' => "]",
            '{' => "}",
            _ => return Ok(()),
        };
        self.deeper(|this| {
            loop {
                this.skip(Lines::Continue);
                if this.take(closer) {
                    return Ok(());
                }
                if this.rest().is_empty() || this.rest().starts_with([')', ']', '}']) {
                    return Err(start.error(&format!("this bracket has no `{closer}`")));
                }
                this.token()?;
            }
        })
    }

    fn string_to_its_end(&mut self, start: Self) -> Result<(), SyntaxError> {
        loop {
            self.take_while(|c| !matches!(c, '"' | '\\' | '$' | '%' | '\n'));
            if self.take("\"") {
                return Ok(());
            } else if self.rest().is_empty() || self.rest().starts_with('\n') {
                return Err(start.error("this string has no end on its line"));
            } else if !["\\\\", "\\\"", "$${", "%%{"].iter().any(|escape| self.take(escape)) {
                let is_template = self.rest().starts_with("${") || self.rest().starts_with("%{");
                self.at += 1;
                if is_template {
                    self.token()?;
                }
            }
        }
    }

    fn body(&mut self) -> Result<Vec<Node>, SyntaxError> {
        let mut nodes = Vec::new();
        loop {
            self.skip(Lines::Continue);
            if self.rest().is_empty() || self.rest().starts_with('}') {
                return Ok(nodes);
            }
            let (start, name) = (self.at, self.take_while(is_name));
            self.skip(Lines::End);
            let node = match name {
                "" => return Err(self.error("expected an attribute or a block")),
                _ if self.take("=") => self.value(Lines::End)?,
                _ => self.block()?,
            };
            nodes.push(node.named(name, name, start));
        }
    }

    fn block(&mut self) -> Result<Node, SyntaxError> {
        let mut labels = Vec::new();
        while !self.rest().starts_with('{') {
            labels.push(self.key().map(|(name, _)| name).map_err(|_| self.error("expected `=`, a label or `{`"))?);
            self.skip(Lines::End);
        }
        let start = *self;
        self.at += 1;
        let children = self.deeper(Self::body)?;
        if !self.take("}") {
            return Err(start.error("this block has no `}`"));
        }
        Ok(Node::of(Shape::Block { labels }, children, start.at..self.at))
    }

    /// A label or an object's key, without quotes and as written.
    fn key(&mut self) -> Result<(String, &'a str), SyntaxError> {
        let start = self.at;
        if self.rest().starts_with(['"', '(']) {
            self.token()?;
        } else if self.take_while(|c| is_name(c) || c == '.').is_empty() {
            return Err(self.error("expected a key"));
        }
        let written = &self.text[start..self.at];
        Ok((plain_string(written).unwrap_or_else(|| written.to_owned()), written))
    }

    fn value(&mut self, lines: Lines) -> Result<Node, SyntaxError> {
        self.skip(lines);
        let (mut start, mut end) = (*self, self.at);
        while !self.rest().is_empty() && !self.rest().starts_with([',', '\n', ')', ']', '}']) {
            self.token()?;
            end = self.at;
            self.skip(lines);
        }
        let (range, source) = (start.at..end, &self.text[start.at..end]);
        if source.is_empty() {
            return Err(self.error("expected an expression"));
        }
        // A bracket may also open a longer expression, such as `[1, 2][0]`.
        let parts = start.deeper(Self::parts).ok().flatten().filter(|_| start.at == end);
        let leaf = || (Shape::Leaf { source: source.to_owned(), string: plain_string(source) }, Vec::new());
        let (shape, children) = parts.unwrap_or_else(leaf);
        Ok(Node::of(shape, children, range))
    }

    /// The parts of the list, the object, or the function of one of those, that starts here.
    fn parts(&mut self) -> Result<Option<(Shape, Vec<Node>)>, SyntaxError> {
        let function = self.take_while(is_name);
        let (shape, closer) = match function {
            "" if self.take("[") => (Shape::List, "]"),
            "" if self.take("{") => (Shape::Object, "}"),
            _ if !function.is_empty() && self.take("(") => (Shape::Call(function.to_owned()), ")"),
            _ => return Ok(None),
        };
        let mut children = Vec::new();
        loop {
            self.skip(Lines::Continue);
            if self.take(closer) {
                let is_transparent =
                    function.is_empty() || matches!(&children[..], [only] if Node::is_collection(only));
                return Ok(is_transparent.then_some((shape, children)));
            }
            let after_for = self.rest().strip_prefix("for").filter(|rest| rest.starts_with(char::is_whitespace));
            let opens_a_collection = children.is_empty() && self.rest().starts_with(['[', '{']);
            let is_argument = !(function.is_empty() || opens_a_collection);
            if is_argument || after_for.is_some_and(|rest| !rest.trim_start().starts_with(['=', ':'])) {
                return Ok(None);
            }
            children.push(if shape == Shape::Object { self.member()? } else { self.value(Lines::Continue)? });
            self.take(",");
        }
    }

    fn member(&mut self) -> Result<Node, SyntaxError> {
        let (start, (name, written)) = (self.at, self.key()?);
        self.skip(Lines::End);
        if !self.take("=") && !self.take(":") {
            return Err(self.error("expected `=`"));
        }
        Ok(self.value(Lines::End)?.named(&name, written, start))
    }
}

/// The text of a quoted string that has no template in it.
fn plain_string(source: &str) -> Option<String> {
    let inside = source.strip_prefix('"')?.strip_suffix('"')?;
    match inside.contains(['"', '\\', '{']) {
        true => source.parse::<hcl_edit::expr::Expression>().ok()?.as_str().map(str::to_owned),
        false => Some(inside.to_owned()),
    }
}

impl Node {
    fn of(shape: Shape, children: Vec<Node>, range: std::ops::Range<usize>) -> Self {
        let extent = Extent { whole: range.clone(), value: range };
        Self::new(shape, children, extent)
    }

    fn named(mut self, name: &str, spelling: &str, start: usize) -> Self {
        self.extent.whole.start = start;
        self.renamed(name, spelling)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("[\n  a\n  ? 1 // one\n  : 2,\n]", 1)]
    #[case("<<-ENV\n  ENV=test }\n  ENV", 0)]
    #[case("{ k = 1, k = 2, \"a b\" : \"${f(\"}\")} $${\" }", 3)]
    #[case("[for x in y : x]", 0)]
    #[case("{ for = 1 }", 1)]
    #[case("[1, 2][0]", 0)]
    #[case("merge({ a = 1 }, b)", 0)]
    #[case("yamlencode({ a = 1 })", 1)]
    fn an_expression_ends_where_the_engine_ends_it(#[case] source: &str, #[case] parts: usize) {
        let text = format!("b \"x\" {{\n  a = {source} /* c */\n  z = 1\n}}").replace("ENV /* c */", "ENV");
        let [a, z] = &nodes(&text).unwrap()[0].children[..] else { panic!("{text}") };
        assert_eq!((&text[a.extent.value.clone()], a.children.len(), z.source()), (source, parts, Some("1")));
    }

    #[rstest]
    #[case("a = \"x\nb = 1", (1, 5))]
    #[case("\nb {\n a = [1\n}", (3, 6))]
    #[case("b {", (1, 3))]
    #[case("a =\n", (1, 4))]
    fn what_is_left_open_has_its_place(#[case] text: &str, #[case] place: (usize, usize)) {
        assert_eq!(nodes(text).map_err(|error| (error.line, error.column)), Err(place));
    }
}
