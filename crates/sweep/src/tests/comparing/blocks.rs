//! Defects of a list of blocks, and of a block as a whole.

use super::*;

/// Gives the toy a list of blocks that it cannot do without.
fn declare_rules(block: &mut Value) {
    let attributes = json!({
        "host": {"type": "string", "required": true}, "path": optional("string"), "port": optional("string"),
    });
    block["block_types"]["rule"] = json!({"nesting_mode": "list", "min_items": 1, "block": {"attributes": attributes}});
}

const WITH_RULES: Build = Build { schema: declare_rules, ..SOUND };

fn count(object: &Value) -> usize {
    object["rule"].as_array().map_or(0, Vec::len)
}

#[test]
fn a_block_that_is_appended_in_the_wrong_place_is_found() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if before.is_some_and(|it| count(it) < count(sent) && it["rule"][0] == sent["rule"][0]) {
            sent["rule"].as_array_mut().unwrap().rotate_right(1);
        }
    };
    assert_eq!(verdicts(WITH_RULES, Build { sends, ..WITH_RULES }), ["Regressed toy.rule.stray-value"]);
}

#[test]
fn a_block_that_takes_over_a_value_of_the_one_before_it_is_found() {
    let sends = |sent: &mut Value, _: Option<&Value>| {
        if count(sent) == 2 && sent["rule"][1]["port"].is_null() {
            sent["rule"][1]["port"] = sent["rule"][0]["port"].clone();
        }
    };
    assert_eq!(verdicts(WITH_RULES, Build { sends, ..WITH_RULES }), ["Regressed toy.rule.port.compatible"]);
}

fn plans_updates(_: &ScenarioFile, report: &mut JobReport) {
    for step in report.observed.steps.iter_mut().skip(1) {
        plan_an_update(step.plan.insert(Call::default()));
    }
}

fn patches_the_rules(file: &ScenarioFile, report: &mut JobReport) {
    plans_updates(file, report);
    let patch = json!({"method": "PATCH", "url": "/toy", "status": 200, "body": [{"op": "replace", "path": "/rule"}]});
    for step in report.observed.steps.iter_mut().skip(1) {
        step.requests.push(serde_json::from_value(patch.clone()).unwrap());
    }
}

#[test]
fn a_block_that_is_no_longer_sent_is_one_regression() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if let Some(before) = before {
            sent["rule"] = before["rule"].clone();
        }
    };
    let old = Build { reports: patches_the_rules, ..WITH_RULES };
    let compared = compare_with([old, Build { sends, reports: plans_updates, ..WITH_RULES }], None, false);
    assert_eq!(failures(&compared).len(), 1, "{:?}", failures(&compared));
    assert!(compared.verdicts[0].results[1].findings[0].detail.as_ref().unwrap().contains("patches /rule"));
    // If the block is sent, each of its fields may have a defect of its own.
    assert!(failures(&compare_with([old, Build { sends, ..old }], None, false)).len() > 1);
}

#[test]
fn an_update_that_is_not_sent_does_not_stand_for_a_wrong_create_of_its_block() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if let Some(was) = before.filter(|it| count(it) == 1 && count(sent) == 1).map(|it| &it["rule"][0]) {
            let now = &mut sent["rule"][0];
            if now["path"].is_string() && was["path"].is_string() {
                now["path"] = was["path"].clone();
            }
        }
        if count(sent) == 2 && sent["rule"][1]["port"].is_null() {
            sent["rule"][1]["port"] = sent["rule"][0]["port"].clone();
        }
    };
    let old = Build { reports: patches_the_rules, ..WITH_RULES };
    let new = Build { sends, reports: plans_updates, seats: 1, ..WITH_RULES };
    assert_eq!(verdicts(old, new), ["Regressed toy.rule.path.not-changed", "Regressed toy.rule.port.compatible"]);
}
