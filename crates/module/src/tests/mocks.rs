//! What `--mocks` takes, what it refuses, and what the copy tells the mock.

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::executor::JobReport;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::{Finding, ScenarioResult};

use super::*;
use crate::constants::node_of;
use crate::{Engines, MockFile};

const MAIN: &str = r#"resource "kubernetes_config_map_v1" "m" {}
    module "east" { source = "./part" }
    module "west" { source = "./part" }"#;
const PART: &str = "data \"http\" \"h\" {}\nmodule \"inner\" { source = \"../inner\" }";

fn mocks(name: &str, text: &str) -> Result<MockFile, String> {
    let more = "mock_resource \"a\" { defaults = { id = \"from a folder\" } }";
    let files = source(&[(name, text), ("shared/a.tfmock.hcl", more)], &request());
    MockFile::read(&files, &request().absolute.join(name), &request().absolute).map_err(|error| error.to_string())
}

fn with_mocks(text: &str) -> Result<Read, String> {
    let files = [("main.tf", MAIN), ("part/main.tf", PART), ("inner/main.tf", "output \"id\" { value = 1 }")];
    read_with(&files, &Request { mocks: mocks("m.hcl", text)?, ..request() })
}

fn copied(read: &Read, name: &str) -> String {
    String::from_utf8_lossy(&read.module.present.copy.project.files[&request().absolute.join(name)].bytes).into_owned()
}

#[rstest]
#[case::marked_and_crlf("m.hcl", "\u{feff}mock_resource \"a\" {\r\n defaults = { id = \"x\" } # note\r\n}\r\n", "x")]
#[case::variable("m.hcl", "variable \"v\" { default = \"x\" }\nmock_resource \"a\" { defaults = { id = var.v } }", "x")]
#[case::variables("m.hcl", "variables { v = { id = \"x\" } }\nmock_resource \"a\" { defaults = var.v }", "x")]
#[case::folder("m.hcl", "mock_provider \"p\" { source = \"./shared\" }", "from a folder")]
#[case::json("m.json", r#"{"mock_provider": {"p": {"mock_resource": {"a": {"defaults": {"id": "x"}}}}}}"#, "x")]
#[case::the_first_run_that_is_meant_to_work(
    "m.hcl",
    r#"override_data {
      target = data.a.b
      values = { id = "file" }
    }
    run "refused" {
      expect_failures = [var.v]
      override_data { target = data.a.b }
    }
    run "first" {
      variables { v = "x" }
      override_data {
        target = data.a.b
        values = { id = var.v }
      }
    }
    run "second" {
      override_data { target = data.a.b }
    }"#,
    "x"
)]
fn the_blocks_of_a_test_file_give_values(#[case] name: &str, #[case] text: &str, #[case] id: &str) {
    let file = mocks(name, text).unwrap();
    for file in [mocks("again.hcl", &file.text()).unwrap(), file] {
        let values: Vec<_> = file.entries.iter().map(|it| node_of(&it.values).unwrap().literal()).collect();
        assert_eq!(values, [Some(json!({"id": id}))]);
    }
}

#[rstest]
#[case("override_data { target = module.north.data.http.h }", "m.hcl:1:1: `module.north.data.http.h` is not mocked")]
#[case("override_resource { target = kubernetes_config_map_v1.m }", "is not mocked")]
#[case("override_module { target = module.eastt }", "no call `module.eastt` (did you mean `module.east`?)")]
#[case(
    "override_module { target = module.east.module.inner }",
    "add an override_module for `module.west.module.inner`"
)]
#[case(
    "override_module { target = module.west.module.inner }",
    "add an override_module for `module.east.module.inner`"
)]
#[case(
    "mock_provider \"a\" {\n mock_data \"http\" { defaults = { id = 1 } }\n}\n\
     mock_provider \"a\" {\n alias = \"b\"\n mock_data \"http\" { defaults = { id = 2 } }\n}",
    "m.hcl:6:2: another `mock_provider` gives this other values, at /repo/app/m.hcl:2:2"
)]
#[case("override_data {}", "needs an address")]
#[case("mock_data \"http\" { defaults = { id = var.v } }", "m.hcl:1:20: `defaults` refers to something")]
#[case("mock_data \"http\" { defaults = 1 }", "has to be an object")]
#[case("mock_provider \"p\" { source = \"./gone\" }", "folder with .tfmock.hcl files")]
fn an_override_that_matches_nothing_is_an_error(#[case] text: &str, #[case] message: &str) {
    let error = with_mocks(text).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_later_call_of_a_module_can_be_a_target_too() {
    let read = with_mocks("override_data { target = module.west.data.http.h }").unwrap();
    assert!(copied(&read, "zz-tfconform_override.tf").contains(r#"tfconform_call = "module.west.""#));
    assert!(copied(&read, "part/zz-tfconform_override.tf").contains(r#""${var.tfconform_call}data.http.h""#));
}

#[rstest]
#[case("STATE.outputs.a", json!({"a": null}))]
#[case(r#""${STATE.outputs["a"].b}-${STATE.outputs.c[0].d}""#, json!({"a": {"b": null}, "c": [{"d": null}]}))]
#[case("local.all.subnet_ids", json!({"subnet_ids": [null]}))]
#[case("local.loop", Value::Null)]
#[case("module.m.passed.b", json!({"b": null}))]
fn a_remote_state_has_the_outputs_that_are_read(#[case] value: &str, #[case] shape: Value) {
    let main = format!(
        "data \"terraform_remote_state\" \"s\" {{}}\nlocals {{\n all = try(STATE.outputs, {{}})\n loop = local.loop.a\n}}\n\
         module \"m\" {{\n source = \"./m\"\n given = local.all\n}}\nresource \"kubernetes_x\" \"x\" {{ a = {value} }}"
    );
    let main = main.replace("STATE", "data.terraform_remote_state.s");
    let read =
        read(&[("main.tf", &main), ("m/main.tf", "variable \"given\" {}\noutput \"passed\" { value = var.given }")]);
    let overrides = copied(&read.unwrap(), "zz-tfconform_override.tf");
    assert!(overrides.contains(&tfconform_core::hcl::quote(&shape.to_string())), "{overrides}");
}

#[rstest]
#[case(Engines::Tofu, "a-own")]
#[case(Engines::Terraform, "a-shared")]
fn only_opentofu_reads_its_own_test_file(#[case] engines: Engines, #[case] id: &str) {
    let main = format!("{MAP}variable \"v\" {{ default = 1 }}");
    let [shared, own] = ["shared", "own"].map(|name| format!("run \"{name}\" {{\n variables {{ v = \"{name}\" }}\n}}"));
    let files = [("main.tf", &*main), ("a.tftest.hcl", &shared), ("a.tofutest.hcl", &own)];
    let read = read_with(&files, &Request { engines, ..request() }).unwrap();
    let found: Vec<_> =
        read.module.bases.iter().map(|trial| trial.id.as_str()).filter(|it| *it != "defaults").collect();
    assert!(matches!(found[..], [only] if only.ends_with(id)), "{found:?}");
}

#[test]
fn what_opentofu_1_12_adds_is_left_out_and_a_removed_block_stays() {
    let kept = "removed {\n from = kubernetes_x.old\n lifecycle { destroy = false }\n}";
    let main = format!(
        "language {{\n compatible_with {{ opentofu = \">= 1.12\" }}\n}}\nvariable \"v\" {{\n const = true\n default = 1\n}}\n\
         resource \"kubernetes_x\" \"x\" {{\n lifecycle {{ destroy = false }}\n}}\n{kept}"
    );
    let text = copied(&read(&[("main.tf", &main)]).unwrap(), "main.tf");
    assert!(text.ends_with(kept) && text.matches("destroy").count() == 1, "{text}");
    assert!(!text.contains("language") && !text.contains("const"), "{text}");
}

#[rstest]
#[case("true", 1)]
#[case("false", 0)]
fn an_object_that_opentofu_would_forget_is_not_lost(#[case] destroy: &str, #[case] findings: usize) {
    let read =
        read(&[("main.tf", &format!("resource \"kubernetes_x\" \"x\" {{\n lifecycle {{ destroy = {destroy} }}\n}}"))]);
    let row = json!({"step": 1, "object": "X/x", "resource": "kubernetes_x.x[0]", "fate": "deleted"});
    let finding =
        Finding { object: Some("X/x".into()), ..Finding::new(Invariant::Keeps, 1, "deleted", "It holds data.") };
    let objects = vec![serde_json::from_value(row).unwrap()];
    let run = JobReport::of(ScenarioResult { findings: vec![finding], objects, ..ScenarioResult::default() });
    assert_eq!(crate::verdict::verdict(&read.unwrap().case("defaults"), &run, None).findings.len(), findings);
}
