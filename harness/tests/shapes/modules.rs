//! A user's module is never rewritten.

use std::fs;

use crate::relay::PROVIDER;
use crate::support::fixture;
use crate::{run, with_stand_in};

const EXAMPLE: &str = "../../examples/module";

pub fn one_in_the_old_syntax_is_at_fault_itself() {
    let ran = run(&with_stand_in(None), &format!("module --check core --provider {PROVIDER}"), &[fixture(EXAMPLE)]);
    assert_eq!(ran.assert_exit(3).verdict("defaults"), "error");
    assert_eq!(ran.result("defaults")["refused_by"], "engine");
    assert!(ran.text.contains("main.tf:23"), "{}", ran.text);
}

pub fn one_in_the_new_syntax_has_the_same_finding() {
    let sandbox = with_stand_in(None);
    let block = regex::Regex::new(r#"(?s)dynamic "image_pull_secrets" \{.*?\}\s*\}"#).unwrap();
    let attribute = "image_pull_secrets = [for name in var.pull_secrets : { name = name }]";
    for name in ["main.tf", "variables.tf", "versions.tf"] {
        let text = fs::read_to_string(fixture(&format!("{EXAMPLE}/{name}"))).unwrap();
        sandbox.write(&format!("worker/{name}"), &*block.replace(&text, attribute));
    }
    let ran = run(&sandbox, &format!("module worker --check core --provider {PROVIDER} --filter pull_secrets"), &[]);
    assert_eq!(ran.assert_exit(1).verdict("defaults-with-pull_secrets"), "fail removal");
    assert_eq!(ran.result("defaults-with-pull_secrets")["findings"][0]["defect"]["id"], "last-pull-secret");
}
