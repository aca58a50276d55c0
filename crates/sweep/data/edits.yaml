# The types that edit an object which they do not create. Each gets that object from `setup`, and has it to itself.
resources:
  - type: kubernetes_labels
    case: edits
    base: &map { api_version: v1, kind: ConfigMap, metadata: &edited { name: edited } }
  - { type: kubernetes_annotations, case: edits, base: { <<: *map, annotations: { kept: a } } }
  - { type: kubernetes_config_map_v1_data, case: edits, base: { metadata: *edited } }
  - { type: kubernetes_secret_v1_data, case: edits, base: { metadata: *edited } }
  - type: kubernetes_env
    case: edits
    base: { api_version: apps/v1, kind: Deployment, metadata: *edited, container: app }
  - type: kubernetes_node_taint
    case: edits
    base: { metadata: *edited, taint: { key: sweep.invalid/taint, value: a, effect: PreferNoSchedule } }
  - type: kubernetes_default_service_account_v1
    aliases: [kubernetes_default_service_account]
    kind: v1/ServiceAccount
    case: edits
    base: { metadata: { namespace: sweep-a } }

fields:
  - at: kubernetes_labels|kubernetes_annotations|kubernetes_config_map_v1_data
    own: cluster
    setup:
      - { apiVersion: v1, kind: ConfigMap, metadata: { name: edited, namespace: default } }
      - { apiVersion: v1, kind: ConfigMap, metadata: { name: edited, namespace: kube-public } }
  - at: kubernetes_secret_v1_data
    own: cluster
    setup:
      - { apiVersion: v1, kind: Secret, metadata: { name: edited, namespace: default } }
      - { apiVersion: v1, kind: Secret, metadata: { name: edited, namespace: kube-public } }
  - at: kubernetes_env
    own: cluster
    one_of: [container, init_container]
    setup:
      - &deployment
        apiVersion: apps/v1
        kind: Deployment
        metadata: { name: edited, namespace: default }
        spec:
          replicas: 0
          selector: { matchLabels: { app: edited } }
          template:
            metadata: { labels: { app: edited } }
            spec:
              containers: [{ name: app, image: "sweep.invalid/app:1" }]
              initContainers: [{ name: init, image: "sweep.invalid/app:1" }]
  - at: kubernetes_node_taint
    own: cluster
    setup: [{ apiVersion: v1, kind: Node, metadata: { name: edited } }]
  - at: kubernetes_default_service_account_v1
    own: cluster
    setup: [{ apiVersion: v1, kind: Namespace, metadata: { name: sweep-a } }]
  # What these types write is in a required field.
  - { at: kubernetes_labels.labels, vary: true }
  - { at: kubernetes_config_map_v1_data|kubernetes_secret_v1_data.data, vary: true }
  - { at: kubernetes_env.env, vary: true }
  - { at: kubernetes_env.env.value_from.field_ref, needs: [field_path] }
  - { at: kubernetes_env.env.value_from.resource_field_ref, needs: [resource] }
  - { at: kubernetes_node_taint.taint, vary: true }
  - { at: kubernetes_node_taint.taint.key, values: [sweep.invalid/a, sweep.invalid/b] }
  - { at: kubernetes_node_taint.taint.effect, values: [PreferNoSchedule] }
  - { at: kubernetes_default_service_account_v1.metadata.name|namespace, skip: names the object to edit }
  - { at: kubernetes_default_service_account_v1.automount_service_account_token, values: [false, true] }
  # These say which object, or which part of it, is edited.
  - at: kubernetes_annotations.template_annotations
    case: retarget
    with: { api_version: apps/v1, kind: Deployment }
    setup: [*deployment]
  - at: kubernetes_env.metadata.namespace
    case: retarget
    setup: [{ <<: *deployment, metadata: { name: edited, namespace: kube-public } }]
  - { at: kubernetes_env.container, case: retarget, values: [app] }
  - { at: kubernetes_env.init_container, case: retarget, values: [init] }
  - { at: kubernetes_*.force, skip: "decides how a conflict with another writer ends, which only a situation brings about" }
  # A new manager cannot change a value that the old one has written.
  - { at: kubernetes_*.field_manager, own: object }
