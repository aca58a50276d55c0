//! The one list of the checks that can be turned off.

/// Hands the list to another macro. Each line has the invariant, its file in `checks`, what it looks at, and the words
/// for a finding's actual and expected value.
macro_rules! with_optional_checks {
    ($then:ident) => {
        $then! {
            Faithful in faithful, on Creates: "live" against "planned";
            Drift in drift, on Creates: "live" against "configured";
            Import in import, on Creates: "imported" against "planned";
            Upgrade in upgrade, on Creates: "state" against "planned";
            Neighbours in neighbours, on Updates: "live" against "before";
            Recovery in recovery, on Updates: "live" against "without the fault";
            Unknown in unknown, on Updates: "live" against "with known values";
            Sensitive in sensitive, on Updates: "actual" against "expected";
            DataSource in data_source, on Creates: "read" against "live";
            Wait in wait, on Updates: "actual" against "expected";
        }
    };
}

pub(crate) use with_optional_checks;
