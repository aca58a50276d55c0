//! Variable files, `--var`, and the trials that come of them.

use rstest::rstest;

use super::*;

const MAIN: &str = r#"
variable "name" {
  description = "What to call it."
}
variable "tags" {
  type    = map(string)
  default = {}
}
variable "size" { default = 1 }
variable "debug" { default = false }
variable "token" {
  default   = null
  sensitive = true
}
resource "kubernetes_x" "x" { all = [var.name, var.tags, var.size, var.debug, var.token] }
"#;

fn with(var_files: &[(&str, &str)], vars: &[&str]) -> Result<Read, String> {
    let vars = vars.iter().map(|text| text.parse().unwrap()).collect();
    let named =
        var_files.iter().filter(|(name, _)| !name.contains(".auto.")).map(|(name, _)| vec![name.into()]).collect();
    read_with(&[&[("main.tf", MAIN)], var_files].concat(), &Request { var_files: named, vars, ..request() })
}

/// Each trial's id, with the names of the inputs that each of its steps sets.
fn trials(read: &Read) -> Vec<String> {
    let line = |trial: &Trial| {
        let steps = (0..trial.steps.len()).map(|step| trial.values(step).into_keys().collect::<Vec<_>>().join("+"));
        format!("{}: {}", trial.id, steps.collect::<Vec<_>>().join(", "))
    };
    read.trials.iter().map(line).collect()
}

#[test]
fn each_file_is_applied_changed_to_the_next_and_stripped_of_each_optional_input() {
    let files = [
        ("a/in.tfvars", "name = \"a\"\nsize = 1\ntags = { x = 1 }"),
        ("b/in.tfvars.json", r#"{"name": "b", "size": 2}"#),
    ];
    let expected = [
        "a-in: name+size+tags",
        "a-in-to-b-in: name+size+tags, name+size, name+size+tags",
        "a-in-without-tags: name+size+tags, name+size",
        "b-in: name+size",
        "b-in-without-size: name+size, name",
    ];
    assert_eq!(trials(&with(&files, &[]).unwrap()), expected);
}

#[test]
fn with_no_file_each_boolean_is_flipped_and_each_empty_input_is_made_up() {
    let expected = [
        "defaults: name",
        "defaults-with-debug-true: name, debug+name, name",
        "defaults-with-tags: name, name+tags, name",
        "defaults-with-token: name, name+token, name",
    ];
    assert_eq!(trials(&with(&[], &["name=a"]).unwrap()), expected);
}

#[rstest]
#[case::native(&[("v.tfvars", "\u{feff}# note\r\nname = \"$${a} \\\"b\\\"\" // why\r\ntags = {\"k\" = \"v\"}\r\ntoken = \"t\"")], &[])]
#[case::json(&[("v.tfvars.json", r#"{"name": "${a} \"b\"", "tags": {"k": "v"}, "token": "t"}"#)], &[])]
#[case::options(&[], &["name=${a} \"b\"", r#"tags={"k"="v"}"#, "token=t"])]
#[case::layers(&[("x.auto.tfvars", "token = \"t\"\ntags = {}"), ("v.tfvars", "name = 1\ntags = {\"k\" = \"v\"}")], &["name=${a} \"b\""])]
fn every_way_to_give_inputs_makes_the_same_variable_file(#[case] files: &[(&str, &str)], #[case] vars: &[&str]) {
    let module = with(files, vars).unwrap();
    let expected = "name = \"$${a} \\\"b\\\"\"\ntags = {\n  \"k\" = \"v\"\n}\ntoken = \"t\"\n";
    assert_eq!(module.module.step(&module.trials[0], 0).unwrap().config.to_string(), expected);
}

#[rstest]
#[case(&[], &["nmae=a"], "did you mean `name`?")]
#[case(&[], &["tags={"], "--var tags:")]
#[case(&[("v.tfvars", "name = var.other")], &[], "v.tfvars:1:1: a variable file cannot refer to `var.other`")]
#[case(&[("v.tfvars", "variable \"name\" {}")], &[], "write NAME = VALUE")]
#[case(&[("v.json", "{\n\"name\": 1,}")], &[], "v.json:2:11: invalid HCL: in JSON syntax, trailing comma")]
fn bad_inputs_are_explained(#[case] files: &[(&str, &str)], #[case] vars: &[&str], #[case] message: &str) {
    let error = with(files, vars).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_misspelt_input_in_a_file_is_noted() {
    let module = with(&[("v.tfvars", "name = 1\nsiez = 2")], &[]).unwrap();
    assert_eq!(module.module.notes, ["v.tfvars:2:1: the module has no input `siez` (did you mean `size`?)"]);
}
#[test]
fn a_required_input_with_no_value_is_made_up_and_noted() {
    let module = with(&[], &[]).unwrap();
    assert!(module.trials[0].set.made_up.contains("name"));
    assert!(module.module.notes[0].starts_with("Generating the required input name = \""), "{:?}", module.module.notes);
}

#[test]
fn a_made_up_map_has_the_keys_that_the_module_reads() {
    let main = "variable \"app\" { type = map(any) }\n\
        resource \"kubernetes_x\" \"x\" {\n count = var.app[\"deploy\"] ? 1 : 0\n name = var.app.name\n}";
    let value = &read(&[("main.tf", main)]).unwrap().trials[0].values(0)["app"];
    assert!(value.starts_with("{ \"deploy\" = true, \"name\" = \""), "{value}");
}

#[test]
fn the_items_of_a_made_up_list_have_the_keys_that_a_dynamic_block_reads() {
    let main = r#"variable "hosts" { default = [] }
resource "kubernetes_x" "x" {
  dynamic "alias" {
    for_each = var.hosts
    content {
      name  = alias.value.name
      other = lookup(alias.value, "other", try(alias.value.more, null))
    }
  }
}"#;
    let value = &read(&[("main.tf", main)]).unwrap().trials[1].values(1)["hosts"];
    assert!(value.starts_with("[{ \"name\" = \"") && !value.contains(','), "{value}");
}

#[test]
fn an_example_gives_a_set_of_inputs_whose_optional_fields_are_taken_out_one_by_one() {
    let main = "variable \"web\" { type = object({ port = number, host = optional(string) }) }\n\
        resource \"kubernetes_x\" \"x\" { all = var.web }";
    let example = "module \"m\" {\n source = \"../..\"\n web = { port = 80, host = \"a\" }\n}";
    let module = read(&[("main.tf", main), ("examples/full/main.tf", example)]).unwrap();
    let trial = module.trials.iter().find(|it| it.id.ends_with("full-without-web.host")).unwrap();
    assert_eq!([0, 1].map(|step| trial.values(step)["web"].contains("host")), [true, false]);
    assert!(module.trials.iter().all(|it| !it.id.ends_with("without-web.port")));
}

#[test]
fn a_default_is_emptied_if_it_is_a_collection_or_the_module_tests_for_that() {
    let main = r#"variable "secrets" { default = ["a"] }
variable "name" { default = "a" }
variable "class" { default = "a" }
resource "kubernetes_x" "x" { all = [var.secrets, var.name, var.class != "" ? var.class : null] }"#;
    let ids: Vec<_> = read(&[("main.tf", main)]).unwrap().trials.into_iter().map(|trial| trial.id).collect();
    assert_eq!(ids, ["defaults", "defaults-with-class-empty", "defaults-with-secrets-empty"]);
}

#[test]
fn both_revisions_get_the_same_inputs() {
    let main = |variables: &str| {
        format!("resource \"kubernetes_x\" \"x\" {{ a = var.on }}\nvariable \"on\" {{ default = false }}\n{variables}")
    };
    let (old, new) = (
        main("variable \"a\" {}\nvariable \"b\" { default = 1 }"),
        main("variable \"a\" { default = 1 }\nvariable \"b\" {}"),
    );
    let example = |on| format!("module \"m\" {{\n source = \"../..\"\n on = {on}\n}}");
    let (old_example, new_example) = (example(false), example(true));
    let request = Request { from: Some("git:HEAD".parse().unwrap()), ..request() };
    let old = source(&[("main.tf", &old), ("examples/e/main.tf", &old_example)], &request);
    let new = source(&[("main.tf", &new), ("examples/e/main.tf", &new_example)], &request);
    let earlier = crate::Earlier { source: &old, folder: "old".into(), absolute: request.absolute.clone() };
    let read = Read::of(Module::read(&new, &request, Some(&earlier)).unwrap());
    for id in ["defaults-from-earlier", "e-from-earlier", "switches-from-earlier"] {
        let trial = read.trial(id);
        assert!(trial.values(0) == trial.values(1) && trial.values(0).contains_key("b"), "{trial:?}");
    }
}

#[test]
fn a_switch_is_a_boolean_a_field_a_choice_or_an_empty_input_that_a_count_tests() {
    let main = r#"variable "on" { default = false }
variable "disk" {
  type    = object({ enabled = optional(bool), size = optional(string) })
  default = {}
}
variable "mode" { default = "memory" }
variable "host" { default = "" }
variable "note" { default = "" }
resource "kubernetes_x" "x" {
  count = var.disk.enabled && var.mode == "disk" && var.host != "" ? 1 : 0
  all   = [var.on, var.note]
}"#;
    let read = read(&[("main.tf", main)]).unwrap();
    let switches = crate::switches::Wiring::of(&read.module.present).all(&Default::default());
    let words = |it: &crate::switches::Switch| {
        let value = if it.is_made_up { "?".to_owned() } else { it.value.replace(['\n', ' ', '"'], "") };
        format!("{}={value}", it.name)
    };
    assert_eq!(
        switches.iter().map(words).collect::<Vec<_>>(),
        ["disk={enabled=true}", "host=?", "mode=disk", "on=true"]
    );
    read.trial("defaults-with-disk.enabled-true");
}

#[test]
fn an_import_is_kept_for_a_revision_if_it_takes_over_from_a_removed_resource() {
    let import = |to| format!("import {{\n to = {to}\n id = \"default/m\"\n}}\n");
    let main = [
        MAP,
        "removed { from = kubernetes_config_map.old }\n",
        &import("kubernetes_config_map_v1.m"),
        &import("helm_release.r"),
    ];
    let migrations = read(&[("main.tf", &main.concat())]).unwrap().module.migrations.clone();
    assert!(migrations.contains("kubernetes_config_map_v1.m") && !migrations.contains("helm_release"), "{migrations}");
}

#[test]
fn an_input_with_more_fields_than_are_tried_is_noted() {
    let notes = |count: usize| {
        let fields: Vec<String> = (0..count).map(|number| format!("f{number} = optional(string)")).collect();
        let main = format!(
            "variable \"app\" {{\n type = object({{ {} }})\n default = {{}}\n}}\n\
             resource \"kubernetes_x\" \"x\" {{ data = var.app }}",
            fields.join(", ")
        );
        read(&[("main.tf", &main)]).unwrap().module.notes.clone()
    };
    assert_eq!(notes(50), [""; 0]);
    assert_eq!(notes(51), ["Only the first 50 fields of `app` are tried"]);
}
