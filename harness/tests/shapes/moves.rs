//! A sweep moves the state of each type to its `_v1` twin.

use serde_json::json;

use crate::relay::PROVIDER;
use crate::stand_in::Flaw;
use crate::{REAL, ids, run, with_stand_in};

const OF_CONFIG_MAP: &str =
    "sweep --check core --case situations --resource kubernetes_config_map_v1 --field immutable";
const MOVE: &str = "kubernetes_config_map_v1.moved-from-kubernetes_config_map";

/// The comparison runs a move only if the builds differ in it, and then on both.
pub fn one_that_the_real_provider_refuses_passes() {
    let ran = run(&with_stand_in(None), &format!("{OF_CONFIG_MAP} --old {REAL} --new {PROVIDER}"), &[]);
    let refused = format!("{MOVE}-update-fails");
    assert_eq!(ids(ran.assert_exit(0), "known-failure"), [&refused]);
    assert!(ids(&ran, "pass").contains(&refused.as_str()), "{}", ran.text);
}

pub fn an_error_after_the_provider_has_agreed_is_no_refusal() {
    let ran = run(&with_stand_in(Some(Flaw::GarblesId)), &format!("{OF_CONFIG_MAP} --provider {PROVIDER}"), &[]);
    assert_eq!(ids(ran.assert_exit(1), "fail"), [format!("{MOVE}-update-fails")]);
}

pub fn an_error_after_the_new_build_has_agreed_is_a_regression() {
    let ran =
        run(&with_stand_in(Some(Flaw::GarblesId)), &format!("{OF_CONFIG_MAP} --old {REAL} --new {PROVIDER}"), &[]);
    assert_eq!(ids(ran.assert_exit(1), "fail"), [format!("{MOVE}-update-fails")]);
}

pub fn an_answer_without_a_state_is_no_pass() {
    let ran = run(&with_stand_in(Some(Flaw::LosesAll)), &format!("{OF_CONFIG_MAP} --provider {PROVIDER}"), &[]);
    assert_eq!(ids(ran.assert_exit(1), "fail"), [format!("{MOVE}-update-fails")]);
}

pub fn each_instance_is_judged_unless_the_settings_change_too() {
    let map = |r#type: &str| format!("resource \"{type}\" \"a\" {{\n count = 1\n metadata {{ name = \"a\" }}\n}}\n");
    let moved = map("kubernetes_config_map_v1")
        + "moved {\n from = kubernetes_config_map.a\n to = kubernetes_config_map_v1.a\n}\n";
    let sandbox = with_stand_in(Some(Flaw::LosesName));
    for (id, settings) in [("counted", ""), ("reconfigured", "provider \"kubernetes\" { ignore_labels = [\"x\"] }\n")] {
        let steps = json!([{"apply": map("kubernetes_config_map") + settings}, {"apply": moved}]);
        sandbox.write(&format!("s/{id}.yaml"), json!({"steps": steps}).to_string());
    }
    let ran = run(&sandbox, &format!("run s --check core --provider {PROVIDER}"), &[]);
    let blames_the_move = |id| ran.result(id)["findings"].to_string().contains("changed-by-move");
    assert_eq!(["counted", "reconfigured"].map(blames_the_move), [true, false], "{}", ran.text);
}

pub fn one_that_plans_a_replacement_is_found() {
    let ran = run(&with_stand_in(Some(Flaw::LosesName)), &format!("{OF_CONFIG_MAP} --provider {PROVIDER}"), &[]);
    let id = format!("{MOVE}-plans-a-change");
    assert_eq!(ids(ran.assert_exit(1), "fail"), [&id]);
    assert_eq!(ran.verdict(&id), "fail zero-diff in-place");
}

/// The update that follows puts the value back, so only the plan of the move shows the loss.
pub fn one_that_loses_a_value_is_a_regression() {
    let sweep = "sweep --check core --case situations --resource kubernetes_deployment_v1 --field paused";
    let words = format!("{sweep} --old {REAL} --new {PROVIDER} --allow-breaking");
    let ran = run(&with_stand_in(Some(Flaw::LosesWaitFlag)), &words, &[]);
    let failed: Vec<_> = ran.assert_exit(1).results().iter().filter(|it| it["outcome"] == "fail").collect();
    assert_eq!(failed.len(), 1, "{}", ran.text);
    assert_eq!(failed[0]["findings"][0]["kind"], "changed-by-move");
    assert_eq!(failed[0]["findings"][0]["path"], "wait_for_rollout");
}
