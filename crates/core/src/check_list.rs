//! The one list of the checks that can be turned off.

/// Hands the list to another macro. Each line has a check's name, and that of its two files: one in `checks/optional`
/// that judges, and one in the runner's `run/optional` that makes its experiments.
#[macro_export]
macro_rules! with_optional_checks {
    ($then:ident) => {
        $then! {
            Faithful in faithful;
            Drift in drift;
            Import in import;
            Upgrade in upgrade;
            Neighbours in neighbours;
            Recovery in recovery;
            Unknown in unknown;
            Sensitive in sensitive;
            DataSource in data_source;
            Wait in wait;
        }
    };
}
