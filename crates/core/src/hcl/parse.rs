//! HCL text to tree.

use super::{Config, Node, SyntaxError};

impl Config {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        body(text).map(Self)
    }
}

/// Parses blocks and attributes, and checks each expression, so that a scenario's mistake shows before anything starts.
pub(super) fn body(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let text = format!("{text}\n");
    hcl_edit::parser::parse_body(&without_empty_heredocs(&text)).map_err(|error| {
        let at = error.location();
        SyntaxError { message: error.message().to_owned(), line: at.line(), column: at.column() }
    })?;
    super::scan::nodes(&text)
}

/// `hcl_edit` lets an empty heredoc run on to the end of the next one. This puts `""` in its place, on the same line.
fn without_empty_heredocs(text: &str) -> String {
    let mut lines: Vec<_> = text.split('\n').map(str::to_owned).collect();
    for at in 1..lines.len() {
        if let Some((before, mark)) = lines[at - 1].rsplit_once("<<")
            && !lines[at].trim().is_empty()
            && mark.trim_start_matches('-') == lines[at].trim()
        {
            lines[at - 1] = format!("{before}\"\"");
            lines[at].clear();
        }
    }
    lines.join("\n")
}

/// Parses one expression, as a node with no name.
pub(super) fn expression(text: &str) -> Result<Node, SyntaxError> {
    match <[Node; 1]>::try_from(body(&format!("x = {}", text.trim()))?) {
        Ok([node]) => Ok(node.renamed("", "")),
        Err(_) => Err(SyntaxError { message: "expected one expression".into(), line: 1, column: 1 }),
    }
}
