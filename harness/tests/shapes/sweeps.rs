//! Sweeps of the fields whose shape the stand-in changes.

use crate::relay::PROVIDER;
use crate::{REAL, ids, run, with_stand_in};

const DEPLOYMENT: &str = "kubernetes_deployment_v1";

/// Without its hints, `rolling_update` has no valid case.
pub fn a_changed_field_has_the_same_findings_and_an_earlier_state_is_checked() {
    let sweep = format!("sweep --resource {DEPLOYMENT} --field rolling_update --case values");
    let sandbox = with_stand_in(None);
    let ran = run(&sandbox, &format!("{sweep} --provider {PROVIDER} --check upgrade --upgrade-from {REAL}"), &[]);
    let expected = format!("{DEPLOYMENT}.spec.strategy.rolling_update.not-removed");
    assert_eq!(ids(ran.assert_exit(1), "fail"), [&expected]);
    assert_eq!(ran.report["coverage"], serde_json::json!({"fields": 1, "exercised": 1, "skipped": []}));
    assert!(!ran.text.contains("Not checked"), "{}", ran.text);

    // The saved scenario has attributes, and shows the same on the real provider.
    let again = run(&sandbox, "run --check core tfconform-out/findings", &[]);
    assert!(again.verdict(&expected).starts_with("fail removal"), "{}", again.text);
}

pub fn a_comparison_has_one_finding_for_each_changed_shape() {
    let fields = [
        "spec.strategy",
        "spec.strategy.rolling_update",
        "spec.template.spec.container.resources",
        "spec.template.spec.image_pull_secrets",
        "spec.template.spec.readiness_gate",
    ];
    let selection: String = fields.iter().map(|field| format!(" --field {field}")).collect();
    let words = format!("sweep --old {REAL} --new {PROVIDER} --allow-breaking --check core --case values");
    let ran = run(&with_stand_in(None), &format!("{words} --resource {DEPLOYMENT} {selection}"), &[]);
    let expected = fields.map(|field| format!("{DEPLOYMENT}.{field}.compatible"));
    assert_eq!(ids(ran.assert_exit(0), "known-failure"), expected);
    assert_eq!(ran.report["coverage"]["exercised"], fields.len());
}
