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
    hcl_edit::parser::parse_body(&text).map_err(|error| {
        let at = error.location();
        SyntaxError { message: error.message().to_owned(), line: at.line(), column: at.column() }
    })?;
    super::scan::nodes(&text)
}

/// Parses one expression, as a node with no name.
pub(super) fn expression(text: &str) -> Result<Node, SyntaxError> {
    match <[Node; 1]>::try_from(body(&format!("x = {}", text.trim()))?) {
        Ok([node]) => Ok(node.renamed("", "")),
        Err(_) => Err(SyntaxError { message: "expected one expression".into(), line: 1, column: 1 }),
    }
}
