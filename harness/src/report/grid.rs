//! Results laid out as tables of scenarios against what they ran on, one table for each provider under test.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::spec::version::Version;
use tfconform_core::verdict::ScenarioResult;

use super::legend::Legend;
use super::text::needs_attention;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Column<'a> {
    version: Option<Version>,
    provider: &'a str,
    engine: &'a str,
    cluster: &'a str,
}

impl Column<'_> {
    pub fn title(&self, legend: &Legend) -> [String; 3] {
        [legend.provider(self.provider), self.engine.to_owned(), self.cluster.to_owned()]
    }
}

#[derive(Default)]
pub(super) struct Grid<'a> {
    pub columns: BTreeSet<Column<'a>>,
    /// Each scenario's results, by their position in the run.
    rows: BTreeMap<&'a str, BTreeMap<Column<'a>, Vec<usize>>>,
    /// The scenarios with a result that fails the run.
    red: BTreeSet<&'a str>,
}

impl<'a> Grid<'a> {
    /// The tables by provider name.
    pub fn all(results: &'a [ScenarioResult]) -> BTreeMap<&'a str, Self> {
        let mut grids = BTreeMap::<_, Self>::new();
        for (position, result) in results.iter().enumerate() {
            let provider = result.provider.split('+').next().unwrap_or_default();
            let version = result.subject().map(|(_, version)| version);
            let column = Column { version, provider, engine: &result.engine, cluster: &result.cluster };
            let grid = grids.entry(provider.split('@').next().unwrap_or_default()).or_default();
            grid.columns.insert(column.clone());
            grid.rows.entry(&result.scenario).or_default().entry(column).or_default().push(position);
            if needs_attention(result.outcome()) {
                grid.red.insert(&result.scenario);
            }
        }
        grids
    }

    /// Each scenario with a table cell for each column: those that fail the run first, and then in the order of the results.
    ///
    /// A cell has several results where the version of a second provider varies.
    pub fn rows(&self) -> impl Iterator<Item = (&'a str, Vec<&[usize]>)> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|(scenario, cells)| (!self.red.contains(*scenario), cells.values().flatten().min()));
        rows.into_iter().map(|(scenario, cells)| {
            (*scenario, self.columns.iter().map(|column| cells.get(column).map_or(&[][..], Vec::as_slice)).collect())
        })
    }
}
