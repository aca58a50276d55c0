//! Which needs are suspects, for modules whose objects and state are written out here.

use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::observation::{Owners, Snapshot};
use crate::rules::Rules;

#[derive(Default)]
struct Module {
    resources: Vec<Resource>,
    data_sources: Vec<Resource>,
    written: Vec<Written>,
    live: Snapshot,
    owners: Owners,
}

impl Module {
    /// Adds a resource that waits for `after` and makes `objects`.
    fn with(mut self, address: &str, after: &[&str], attributes: Value, objects: &[Value]) -> Self {
        let resource_type = crate::hcl::Address::parse(address).unwrap().resource_type;
        let is_by_helm = resource_type == "helm_release";
        for mut object in objects.iter().cloned() {
            let id = ObjectId::of(&object);
            if is_by_helm && !id.is_namespace() {
                object["metadata"]["annotations"]["meta.helm.sh/release-name"] = attributes["name"].clone();
                object["metadata"]["annotations"]["meta.helm.sh/release-namespace"] = attributes["namespace"].clone();
            }
            self.written.push(Written { plural: format!("{}s", id.kind.to_lowercase()), id: id.clone(), is_by_helm });
            self.owners.insert(id.clone(), address.to_owned());
            self.live.insert(id, object);
        }
        let dependencies = after.iter().map(|it| (*it).to_owned()).collect();
        self.resources.push(Resource { address: address.to_owned(), resource_type, attributes, dependencies });
        self
    }

    fn survey(&self, retrying: &[&str]) -> Survey {
        let rules = Rules::default();
        AppliedModule::new(&self.resources, &self.data_sources, &self.written, &self.live, &self.owners, &rules)
            .survey(retrying)
    }

    fn suspects(&self) -> Vec<String> {
        self.survey(&[]).suspects.iter().map(|it| format!("{} after {}", it.resource, it.first)).collect()
    }
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn namespace() -> Value {
    object("v1", "Namespace", "", "shop")
}

fn map() -> Value {
    object("v1", "ConfigMap", "shop", "m")
}

fn release(name: &str, more: Value) -> Value {
    with(with(more, "name", name.into()), "namespace", "shop".into())
}

#[rstest]
#[case::no_dependency(&[], &["module.a[0].k_map.m after k_namespace.n[0]"])]
#[case::direct(&["k_namespace.n"], &[])]
#[case::through_another(&["null_resource.between"], &[])]
fn an_object_needs_its_namespace(#[case] after: &[&str], #[case] expected: &[&str]) {
    let module = Module::default()
        .with("k_namespace.n[0]", &[], json!({}), &[namespace()])
        .with("null_resource.between", &["k_namespace.n"], json!({}), &[])
        .with("module.a[0].k_map.m", after, json!({}), &[map()]);
    assert_eq!(module.suspects(), expected);
}

#[rstest]
#[case::its_own_instance("module.a[0]", 0)]
#[case::a_sibling("module.a[1]", 1)]
#[case::another_module("module.b[1]", 0)]
fn a_dependency_does_not_reach_into_another_instance_of_its_module(#[case] call: &str, #[case] suspects: usize) {
    let module = Module::default().with("module.a[0].k_namespace.n", &[], json!({}), &[namespace()]);
    let module = module.with(&format!("{call}.k_map.m"), &["module.a.k_namespace.n"], json!({}), &[map()]);
    assert_eq!(module.suspects().len(), suspects);
}

#[rstest]
#[case("kubernetes_config_map_v1", json!({}), 1)]
#[case("kubernetes_resource", json!({"kind": "ConfigMap"}), 1)]
#[case("kubernetes_secret_v1", json!({}), 0)]
fn a_data_source_needs_the_object_that_it_names(#[case] of: &str, #[case] attributes: Value, #[case] suspects: usize) {
    let mut module = Module::default().with("k_map.m", &[], json!({}), &[map()]);
    module.data_sources.push(Resource {
        address: format!("data.{of}.d"),
        resource_type: of.to_owned(),
        attributes: with(attributes, "metadata", json!([{"name": "m", "namespace": "shop"}])),
        ..Resource::default()
    });
    assert_eq!(module.suspects().len(), suspects);
}

#[test]
fn any_release_that_makes_the_namespace_will_do() {
    let creates = json!({"create_namespace": true});
    let module = Module::default()
        .with("helm_release.a", &[], release("a", creates.clone()), &[namespace()])
        .with("helm_release.b", &[], release("b", creates), &[object("v1", "Service", "shop", "b")])
        .with("k_map.m", &["helm_release.b"], json!({}), &[map()]);
    assert_eq!(module.suspects(), [""; 0]);
}

#[test]
fn a_release_that_would_make_the_namespace_has_to_wait_for_its_resource() {
    let module = Module::default().with("k_namespace.n", &[], json!({}), &[namespace()]);
    let module = module.with("helm_release.a", &[], release("a", json!({"create_namespace": true})), &[map()]);
    let needs: Vec<_> = module.survey(&[]).suspects.into_iter().map(|it| it.needed).collect();
    assert_eq!(needs, [Needed::NamespaceMadeTwice]);
}

#[test]
fn instances_of_one_block_do_not_wait_for_each_other_unless_their_provider_tries_again() {
    let definition = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "queues.a.example");
    let definition = with(definition, "spec", json!({"group": "a.example", "names": {"kind": "Queue"}}));
    let module = Module::default().with("kubectl_manifest.all[0]", &[], json!({}), &[definition]);
    let module = module.with("kubectl_manifest.all[1]", &[], json!({}), &[object("a.example/v1", "Queue", "", "q")]);
    assert_eq!(module.suspects(), ["kubectl_manifest.all[1] after kubectl_manifest.all[0]"]);
    let retried = module.survey(&["kubectl_manifest"]);
    assert_eq!((retried.suspects.len(), retried.left_to_timing.len()), (0, 1));
}

#[test]
fn a_pod_and_an_editor_need_their_object_and_a_deployment_does_not() {
    let spec = json!({"serviceAccountName": "a"});
    let deployment = with(object("apps/v1", "Deployment", "shop", "d"), "spec", json!({"template": {"spec": spec}}));
    let edited = json!({"kind": "ServiceAccount", "metadata": [{"name": "a", "namespace": "shop"}]});
    let module = Module::default()
        .with("k_account.a", &[], json!({}), &[object("v1", "ServiceAccount", "shop", "a")])
        .with("k_deployment.d", &[], json!({}), &[deployment])
        .with("k_pod.p", &[], json!({}), &[with(object("v1", "Pod", "shop", "p"), "spec", spec)])
        .with("kubernetes_labels.l", &[], edited, &[]);
    assert_eq!(module.suspects(), ["k_pod.p after k_account.a", "kubernetes_labels.l after k_account.a"]);
}

/// A Service, its Deployment, and a webhook on config maps with these further settings.
fn operator(mut webhook: Value) -> [Value; 3] {
    let labels = json!({"app": "gate"});
    webhook["name"] = "gate.example".into();
    webhook["clientConfig"] = json!({"service": {"namespace": "shop", "name": "gate"}});
    webhook["rules"] = json!([{"operations": ["*"], "apiGroups": [""], "resources": ["configmaps"]}]);
    let configuration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "gate");
    [
        with(object("v1", "Service", "shop", "gate"), "spec", json!({"selector": labels})),
        with(
            object("apps/v1", "Deployment", "shop", "gate"),
            "spec",
            json!({"template": {"metadata": {"labels": labels}}}),
        ),
        with(configuration, "webhooks", json!([webhook])),
    ]
}

#[rstest]
#[case::not_awaited(json!({}), true, &[], (1, 0))]
#[case::awaited(json!({}), true, &["helm_release.gate"], (0, 0))]
#[case::the_release_does_not_wait(json!({}), false, &["helm_release.gate"], (1, 0))]
#[case::only_a_pause(json!({}), false, &["time_sleep.pause"], (0, 1))]
#[case::it_may_fail(json!({"failurePolicy": "Ignore"}), true, &[], (0, 0))]
#[case::other_objects(json!({"objectSelector": {"matchLabels": {"a": "b"}}}), true, &[], (0, 0))]
#[case::other_namespaces(json!({"namespaceSelector": {"matchExpressions": [
    {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["shop"]}]}}), true, &[], (0, 0))]
fn an_object_needs_the_pods_of_a_webhook_that_sees_it(
    #[case] webhook: Value,
    #[case] wait: bool,
    #[case] after: &[&str],
    #[case] suspects_and_unchecked: (usize, usize),
) {
    let module = Module::default()
        .with("helm_release.gate", &[], release("gate", json!({"wait": wait})), &operator(webhook))
        .with("time_sleep.pause", &["helm_release.gate"], json!({}), &[])
        .with("k_map.m", after, json!({}), &[map()]);
    let survey = module.survey(&[]);
    assert_eq!((survey.suspects.len(), survey.left_to_timing.len()), suspects_and_unchecked);
}

#[rstest]
#[case::registered_at_once(&[], &["k_map.m after kubernetes_deployment.d"])]
#[case::registered_once_it_answers(&["kubernetes_deployment.d", "k_service.s"], &[])]
#[case::registered_after_the_object(&["k_map.m"], &[])]
fn a_webhook_that_comes_late_enough_needs_no_dependency(#[case] after: &[&str], #[case] expected: &[&str]) {
    let [service, deployment, configuration] = operator(json!({}));
    let module = Module::default()
        .with("k_service.s", &[], json!({}), &[service])
        .with("kubernetes_deployment.d", &[], json!({"wait_for_rollout": true}), &[deployment])
        .with("k_webhook.w", after, json!({}), &[configuration])
        .with("k_map.m", &[], json!({}), &[map()]);
    assert_eq!(module.suspects(), expected);
}

#[rstest]
#[case::before_the_webhook(0, "", 0)]
#[case::after_the_webhook(3, "", 1)]
#[case::as_a_hook(3, "post-install,post-upgrade", 0)]
fn a_chart_can_meet_its_own_webhook(#[case] position: usize, #[case] hook: &str, #[case] suspects: usize) {
    let mut objects = operator(json!({})).to_vec();
    objects.insert(position, map());
    objects[position]["metadata"]["annotations"] = json!({"helm.sh/hook": hook});
    let module = Module::default().with("helm_release.gate", &[], release("gate", json!({"wait": true})), &objects);
    assert_eq!(module.suspects().len(), suspects);
}

fn need(resource: &str, first: &str) -> Need {
    let resource = resource.to_owned();
    let first = first.to_owned();
    Need { resource, first, needed: Needed::Object, object: ObjectId::of_namespace("any") }
}

#[test]
fn a_breach_is_left_out_if_mending_the_others_mends_it() {
    let all = [("k.queue[0]", "k.chart"), ("k.queue[1]", "k.chart"), ("k.queue[0]", "k.n"), ("k.chart", "k.n")];
    let breach =
        |(resource, first)| Breach { need: need(resource, first), flaw: Flaw::NoDependency, error: String::new() };
    let kept = without_repeats(all.map(breach).into(), &Graph::default());
    assert_eq!(kept, [("k.chart", "k.n"), ("k.queue[0]", "k.chart")].map(breach));
}

#[test]
fn a_stage_comes_after_the_needs_of_all_that_it_depends_on() {
    let module = Module::default()
        .with("k.namespace", &[], json!({}), &[])
        .with("k.account", &[], json!({}), &[])
        .with("k.chart", &["k.account"], json!({}), &[])
        .with("k.queue", &[], json!({}), &[]);
    let stages = Graph::of(&module.resources).stages(&[&need("k.account", "k.namespace"), &need("k.queue", "k.chart")]);
    assert_eq!(stages, [vec!["k.namespace"], vec!["k.account", "k.chart"], vec!["k.queue"]]);
}
