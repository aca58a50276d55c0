//! `tfconform check`, `list` and `schema`, which need no tools and no cluster.

use tfconform_core::error::Error;
use tfconform_core::verdict::Exit;

use super::options::Selection;
use crate::report::Console;

pub(super) fn check(selection: &Selection, console: &Console) -> Result<Exit, Error> {
    match selection.load()?.scenarios.len() {
        1 => console.line("1 scenario is well-formed"),
        count => console.line(&format!("{count} scenarios are well-formed")),
    }
    Ok(Exit::Passed)
}

pub(super) fn list(selection: &Selection, console: &Console) -> Result<Exit, Error> {
    let scenarios = selection.load()?.scenarios;
    let width = scenarios.iter().map(|scenario| scenario.id.chars().count()).max().unwrap_or_default();
    for scenario in scenarios {
        let tags = if scenario.tags.is_empty() { String::new() } else { format!("[{}] ", scenario.tags.join(", ")) };
        let description =
            scenario.description.iter().flat_map(|text| text.split_whitespace()).collect::<Vec<_>>().join(" ");
        console.line(format!("{:width$}  {tags}{description}", scenario.id).trim_end());
    }
    Ok(Exit::Passed)
}

pub(super) fn schema(console: &Console) -> Result<Exit, Error> {
    tfconform_core::scenario::json_schema().lines().for_each(|line| console.line(line));
    Ok(Exit::Passed)
}
