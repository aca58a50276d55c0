//! The folders that `--source` puts in the place of chart repositories.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::object::text;

/// Each address with its folder. Those that are a remote module's fit no chart.
#[derive(Clone, Debug, Default)]
pub struct ChartSources(pub Vec<(String, PathBuf)>);

/// A chart that is to come from a folder.
#[derive(Debug, PartialEq, Eq)]
pub struct SourcedChart<'a> {
    pub repository: &'a str,
    pub folder: &'a Path,
    /// The chart's name, or that of its archive.
    pub name: String,
}

impl ChartSources {
    /// `attributes` are those of a release, which may have the address in its `repository` or in its `chart`.
    pub fn find(&self, attributes: &Value) -> Option<SourcedChart<'_>> {
        let chart = attributes["chart"].as_str()?;
        let address = match text(attributes, "/repository").trim_end_matches('/') {
            "" => chart.to_owned(),
            repository => format!("{repository}/{chart}"),
        };
        let fitting = self.0.iter().filter_map(|(given, folder)| {
            let repository = given.trim_end_matches('/');
            let rest = address.strip_prefix(repository)?;
            let name = address.rsplit('/').next()?.to_owned();
            (rest.is_empty() || rest.starts_with('/')).then_some(SourcedChart { repository, folder, name })
        });
        fitting.max_by_key(|chart| chart.repository.len())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case(json!({"repository": "https://a.invalid", "chart": "app"}), Some("/a app"))]
    #[case(json!({"repository": "https://a.invalid/stable/", "chart": "app"}), Some("/stable app"))]
    #[case(json!({"chart": "https://a.invalid/app-1.0.0.tgz"}), Some("/a app-1.0.0.tgz"))]
    #[case(json!({"repository": null, "chart": "oci://b.invalid/charts/app"}), Some("/b app"))]
    #[case(json!({"repository": "https://a.invalid.example", "chart": "app"}), None)]
    #[case(json!({"chart": "./app"}), None)]
    fn the_longest_address_that_fits_gives_the_folder(#[case] release: Value, #[case] expected: Option<&str>) {
        let given = [("https://a.invalid/", "/a"), ("https://a.invalid/stable", "/stable"), ("oci://b.invalid", "/b")];
        let sources = ChartSources(given.map(|(address, folder)| (address.to_owned(), folder.into())).into());
        let found = sources.find(&release).map(|it| format!("{} {}", it.folder.display(), it.name));
        assert_eq!(found.as_deref(), expected);
    }
}
