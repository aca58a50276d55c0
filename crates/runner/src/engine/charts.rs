//! Finds a chart in a folder that stands for a repository.

use std::fs;
use std::path::{Path, PathBuf};

use semver::{Version, VersionReq};
use serde_json::Value;
use tfconform_core::input::yaml::Document;
use tfconform_core::modules::charts::SourcedChart;
use tfconform_core::object::plain;
use tfconform_core::plan::attribute::UNKNOWN;

const DESCRIPTION: &str = "Chart.yaml";
/// As in `charts/NAME/VERSION`.
const DEEPEST: usize = 3;

/// The newest folder or archive of the chart that has the wanted version. If there is none, the path of an archive
/// that is not there, so that the provider reports that as it would for a repository.
pub(super) fn find(SourcedChart { folder, name, .. }: &SourcedChart<'_>, version: Option<&str>) -> PathBuf {
    let version = version.filter(|it| !matches!(*it, "" | UNKNOWN));
    let mut found = Vec::new();
    let mut entries =
        walkdir::WalkDir::new(folder).follow_links(true).max_depth(DEEPEST).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let file_name = entry.file_name().to_string_lossy();
        let described = description(entry.path());
        if entry.file_type().is_dir() && (described.is_some() || (entry.depth() > 0 && file_name.starts_with('.'))) {
            entries.skip_current_dir();
        }
        let (own_name, own_version) = match &described {
            Some(chart) => (plain(&chart["name"]), plain(&chart["version"])),
            None if file_name == **name && name.ends_with(".tgz") => return entry.into_path(),
            None => match file_name.strip_prefix(&format!("{name}-")).and_then(|it| it.strip_suffix(".tgz")) {
                Some(version) => (name.clone(), version.to_owned()),
                None => continue,
            },
        };
        let archived = name.strip_prefix(&format!("{own_name}-")).and_then(|it| it.strip_suffix(".tgz"));
        let is_it = own_name == *name || archived.is_some_and(|it| parse(it) == parse(&own_version));
        if let Some(own) = parse(&own_version).filter(|own| is_it && version.is_none_or(|it| allows(it, own))) {
            found.push((own, entry.into_path()));
        }
    }
    let suffix = version.map(|version| format!("-{}", version.replace('/', "-"))).unwrap_or_default();
    let missing = folder.join(format!("{}{suffix}.tgz", name.trim_end_matches(".tgz")));
    found.into_iter().max().map_or(missing, |(_, path)| path)
}

fn description(folder: &Path) -> Option<Value> {
    Document::decode(DESCRIPTION.to_owned(), &fs::read(folder.join(DESCRIPTION)).ok()?).ok()?.parse().ok()
}

/// Helm also takes a `v` before a version, and one with fewer than three numbers.
fn parse(version: &str) -> Option<Version> {
    let version = version.trim().trim_start_matches('v');
    ["", ".0", ".0.0"].iter().find_map(|rest| format!("{version}{rest}").parse().ok())
}

/// `wanted` is a version or a range. Helm joins conditions by spaces too, and a bare version means only itself.
fn allows(wanted: &str, version: &Version) -> bool {
    let holds = |conditions: &str| {
        let mut range = String::new();
        for word in conditions.split([' ', ',']).filter(|word| !word.is_empty()) {
            let follows_an_operator = range.ends_with(['<', '>', '=', '~', '^']);
            if !range.is_empty() && !follows_an_operator {
                range += ",";
            }
            let (operator, number) = word.split_at(word.find(|it: char| it.is_alphanumeric()).unwrap_or(word.len()));
            let is_bare = operator.is_empty() && !follows_an_operator;
            range += if is_bare { "=" } else { operator.strip_suffix('>').filter(|it| *it == "~").unwrap_or(operator) };
            range += number.trim_start_matches('v');
        }
        VersionReq::parse(&range).is_ok_and(|range| range.matches(version))
    };
    wanted.split("||").any(holds)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("app", None, "other-name")]
    #[case("app", Some("1.2.0"), "app-1.2.0.tgz")]
    #[case("app", Some("v2.0.0"), "other-name")]
    #[case("app", Some("~> 1.2"), "old/app-1.2.5.tgz")]
    #[case("app", Some(">= 1.0 <1.2.5"), "app-1.2.0.tgz")]
    #[case("app", Some("1.x"), "old/app-1.2.5.tgz")]
    #[case("app-2.0.0.tgz", None, "other-name")]
    #[case::no_such_version("app", Some("3.0.0"), "app-3.0.0.tgz")]
    #[case::a_chart_inside_another("inner", None, "inner.tgz")]
    fn a_chart_is_found_by_its_name_and_version(#[case] name: &str, #[case] version: Option<&str>, #[case] path: &str) {
        let folder = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("app-1.2.0.tgz", ""),
            ("old/app-1.2.5.tgz", ""),
            ("app-extras-9.0.0.tgz", ""),
            ("other-name/Chart.yaml", "\u{feff}name: app\r\nversion: v2.0.0\r\n"),
            ("other-name/charts/inner/Chart.yaml", "name: inner\nversion: 1.0.0"),
        ] {
            crate::host::write(&folder.path().join(file), text).unwrap();
        }
        let chart = SourcedChart { repository: "", folder: folder.path(), name: name.to_owned() };
        assert_eq!(find(&chart, version), folder.path().join(path));
    }
}
