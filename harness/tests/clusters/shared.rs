//! A cluster that others use too.

use http::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::existing::CONFIG_MAPS;
use crate::setup::{Backend, Setup, scenario};
use crate::{Tests, tests};

pub const TESTS: Tests = &tests![
    what_was_there_is_untouched,
    webhooks_and_clean_reach_only_the_run_s_objects,
    the_optional_checks_touch_only_the_run_s_objects
];

fn what_was_there_is_untouched() {
    let owner = Setup::new(Backend::Kubeconfig);
    let theirs = owner.hold(&[], "theirs.yaml");
    let (user, before) = (Setup::on(owner.client()), owner.client().inventory());
    assert!(before.iter().any(|object| object.contains("sh.helm.release.v1.their-release")));

    let ran = user.run(&[&scenario("guard")]);
    assert_eq!(ran.assert_exit(3).results().len(), std::fs::read_dir(scenario("guard")).unwrap().count());
    for result in ran.results() {
        let (id, reason) = (result["scenario"].as_str().unwrap(), result["reason"].to_string());
        let name = match id {
            "helm-reinstalls" => "helm_release.it",
            "helm-upgrades" => "their-release",
            _ => "/theirs",
        };
        assert!(
            ran.verdict(id) == "error" && reason.contains("refused to change") && reason.contains(name),
            "{result}"
        );
    }
    assert_eq!(owner.client().inventory(), before);
    user.assert_nothing_is_left();
    theirs.release().assert_exit(0);
    owner.assert_nothing_is_left();
}

fn the_optional_checks_touch_only_the_run_s_objects() {
    let setup = Setup::new(Backend::Kubeconfig);
    let before = setup.client().inventory();
    let ran = setup.run(&[&scenario("every-check.yaml")]);
    let unchecked = ran.assert_exit(0).result("every-check")["unchecked"].as_array().unwrap();
    let paths = Vec::from_iter(unchecked.iter().map(|it| &it["path"]).filter(|path| **path != "/metadata/name"));
    assert_eq!(paths, ["/rules/0/apiGroups/0", "/rules/0/resources/0", "/rules/0/verbs/0"]);
    assert_eq!(setup.client().inventory(), before);
    setup.assert_nothing_is_left();
}

fn webhooks_and_clean_reach_only_the_run_s_objects() {
    let setup = Setup::new(Backend::Kubeconfig);
    let client = setup.client();
    let held = setup.hold(&[], "held.yaml");
    let finalizers = |object: Value| object["metadata"]["finalizers"].clone();
    assert_eq!(finalizers(client.get(&format!("{CONFIG_MAPS}/held")).unwrap()), json!(["example.invalid/hold"]));
    let create = |url: &str, name: &str| finalizers(client.post(url, &json!({"metadata": {"name": name}})));
    assert_eq!(create(CONFIG_MAPS, "bystander"), Value::Null);
    assert_eq!(create("/api/v1/namespaces/kube-public/configmaps", "held"), Value::Null);

    held.signal(Signal::KILL);
    // The dead run's webhook is still registered, and is in no one's way.
    assert_eq!(create(CONFIG_MAPS, "latecomer"), Value::Null);
    // Someone else's object now has the name of one of the run's.
    client.call(Method::DELETE, "/api/v1/namespaces/default/secrets/held", &Value::Null).unwrap();
    create("/api/v1/namespaces/default/secrets", "held");
    let before = client.inventory();
    assert!(setup.sandbox.run(&["clean"]).assert_exit(0).text.contains("removed what 1 run left"));
    let after = client.inventory();
    let gone: Vec<_> = before.difference(&after).map(|object| object.rsplit_once(' ').unwrap().0).collect();
    let is_the_run_s =
        |map: &str, hook: &str| map == format!("{CONFIG_MAPS} \"held\"") && hook.contains("mutatingwebhook");
    assert!(matches!(gone[..], [map, hook] if is_the_run_s(map, hook)), "{gone:?}");
    setup.sandbox.assert_nothing_is_left();
}
