# Whole configurations for what no single field brings about. docs/sweep.md describes the keys.

# A create, and an update, for which the provider waits unless it is told not to.
waiting:
  kubernetes_deployment_v1: &rollout
    - metadata: &named { name: "{name}" }
      spec: &spec
        replicas: "1"
        selector: { match_labels: { app: "{name}" } }
        template: &template
          metadata: &labelled { labels: { app: "{name}" } }
          spec: &pod { container: { name: app, image: "sweep.invalid/app:1" } }
    - metadata: *named
      spec:
        <<: *spec
        template: { metadata: *labelled, spec: { container: { name: app, image: "sweep.invalid/app:2" } } }
  kubernetes_stateful_set_v1: *rollout
  kubernetes_daemon_set_v1: *rollout
  kubernetes_job_v1: [{ metadata: *named, spec: { template: *template } }]
  kubernetes_pod_v1: [{ metadata: *named, spec: *pod }]
  kubernetes_service_v1: [{ metadata: *named, spec: { type: LoadBalancer, port: { port: 80 } } }]
  kubernetes_ingress_v1:
    - metadata: *named
      wait_for_load_balancer: true
      spec: { default_backend: { service: { name: web, port: { number: 80 } } } }
  kubernetes_persistent_volume_claim_v1: [{ metadata: *named }]
  kubernetes_manifest:
    - wait: { rollout: true }
      manifest: &manifest
        apiVersion: apps/v1
        kind: Deployment
        metadata: { name: "{name}", namespace: default }
        spec: &one-replica
          replicas: 1
          selector: { matchLabels: { app: "{name}" } }
          template: { metadata: *labelled, spec: { containers: [{ name: app, image: "sweep.invalid/app:1" }] } }
    # The first condition comes true after the second.
    - wait: { condition: [{ type: Available, status: "True" }, { type: Progressing, status: "True" }] }
      manifest: { <<: *manifest, spec: { <<: *one-replica, replicas: 2 } }

situations:
  # A key that the provider is told to ignore comes and changes, and then one that it is not.
  - type: kubernetes_config_map_v1
    name: ignored-labels
    settings: { ignore_labels: [^ignored$] }
    steps:
      - metadata: { <<: *named, labels: &kept { kept: a }, annotations: *kept }
      - metadata: { <<: *named, labels: &ignored { kept: a, ignored: a }, annotations: *kept }
      - metadata: { <<: *named, labels: *ignored, annotations: *ignored }
      - metadata: { <<: *named, labels: &changed { kept: b, ignored: b }, annotations: *ignored }
      - metadata: { <<: *named, labels: *kept, annotations: *kept }
  - type: kubernetes_config_map_v1
    name: ignored-annotations
    settings: { ignore_annotations: [^ignored$] }
    steps:
      - metadata: { <<: *named, labels: *kept, annotations: *kept }
      - metadata: { <<: *named, labels: *kept, annotations: *ignored }
      - metadata: { <<: *named, labels: *ignored, annotations: *ignored }
      - metadata: { <<: *named, labels: *ignored, annotations: *changed }
      - metadata: { <<: *named, labels: *kept, annotations: *kept }
  # A type that takes other fields than the one before it.
  - type: kubernetes_service_v1
    name: external-name
    steps:
      - &cluster-ip { metadata: *named, spec: { type: ClusterIP, port: { port: 80 } } }
      - { metadata: *named, spec: { type: ExternalName, external_name: a.sweep.invalid } }
      - *cluster-ip
  # The names that only some kinds take. A provider makes its id of a name, and may validate it.
  - { type: kubernetes_config_map_v1, name: dotted-name, steps: [metadata: { name: "{name}.a" }] }
  - { type: kubernetes_role_v1, name: name-with-colon, steps: [metadata: &colon { name: "{name}:A" }] }
  - { type: kubernetes_cluster_role_v1, name: name-with-colon, steps: [metadata: *colon] }
  - type: kubernetes_role_binding_v1
    name: name-with-colon
    steps: &bound
      - metadata: *colon
        role_ref: { api_group: rbac.authorization.k8s.io, kind: ClusterRole, name: "sweep:no-such-role" }
        subject: { kind: ServiceAccount, name: sweep }
  - { type: kubernetes_cluster_role_binding_v1, name: name-with-colon, steps: *bound }
  # Another field manager takes a value over, which the API server allows only by force.
  - type: kubernetes_manifest
    name: forced-conflict
    steps:
      - field_manager: { name: first, force_conflicts: true }
        manifest: &owned { apiVersion: v1, kind: ConfigMap, metadata: { name: "{name}", namespace: default }, data: { one: a } }
      - field_manager: { name: second, force_conflicts: true }
        manifest: { <<: *owned, data: { one: b } }
  - type: kubernetes_labels
    name: forced-conflict
    setup: &theirs
      - { apiVersion: v1, kind: ConfigMap, metadata: { name: theirs, namespace: default, labels: &a { one: a }, annotations: *a }, data: *a }
    steps: [{ <<: &forced { api_version: v1, kind: ConfigMap, metadata: { name: theirs }, force: true }, labels: &b { one: b } }]
  - { type: kubernetes_annotations, name: forced-conflict, setup: *theirs, steps: [{ <<: *forced, annotations: *b }] }
  - type: kubernetes_config_map_v1_data
    name: forced-conflict
    setup: *theirs
    steps: [{ metadata: { name: theirs }, force: true, data: *b }]
  - type: kubernetes_secret_v1_data
    name: forced-conflict
    setup: [{ apiVersion: v1, kind: Secret, metadata: { name: theirs, namespace: default }, data: { one: YQ== } }]
    steps: [{ metadata: { name: theirs }, force: true, data: *b }]
  - type: kubernetes_env
    name: forced-conflict
    setup:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: { name: theirs, namespace: default }
        spec:
          replicas: 0
          selector: { matchLabels: *a }
          template:
            metadata: { labels: *a }
            spec: { containers: [{ name: app, image: "sweep.invalid/app:1", env: [{ name: ONE, value: a }] }] }
    steps: [{ <<: *forced, api_version: apps/v1, kind: Deployment, container: app, env: { name: ONE, value: b } }]
  # The engine does not know the types in a manifest, so the provider has to convert a value or refuse it.
  - type: kubernetes_manifest
    name: number-for-text
    steps: [manifest: &map { apiVersion: v1, kind: ConfigMap, metadata: { name: "{name}", namespace: default }, data: { one: 1 } }]
  - { type: kubernetes_manifest, name: list-for-text, steps: [manifest: { <<: *map, data: { one: [a] } }] }
  - { type: kubernetes_manifest, name: list-for-map, steps: [manifest: { <<: *map, data: [a] }] }
  - { type: kubernetes_manifest, name: text-for-object, steps: [manifest: { <<: *manifest, spec: a }] }
  - type: kubernetes_manifest
    name: text-for-number
    steps: [manifest: { <<: *manifest, spec: { <<: *one-replica, replicas: none } }]
  - type: kubernetes_manifest
    name: object-for-list
    steps:
      - manifest:
          <<: *manifest
          spec: { <<: *one-replica, replicas: 0, template: { metadata: *labelled, spec: { containers: { name: app } } } }

# Each pair of the types that can edit one object does so, in both orders.
shared:
  - object: { apiVersion: v1, kind: Node, metadata: &shared { name: shared } }
    editors:
      kubernetes_labels: &node { api_version: v1, kind: Node, metadata: *shared }
      kubernetes_annotations: { <<: *node, annotations: { one: a } }
      kubernetes_node_taint:
        metadata: *shared
        force: true
        taint: { key: sweep.invalid/taint, value: a, effect: PreferNoSchedule }
  - object: { apiVersion: v1, kind: ConfigMap, metadata: { name: shared, namespace: default } }
    editors:
      kubernetes_labels: &edited-map { api_version: v1, kind: ConfigMap, metadata: *shared }
      kubernetes_config_map_v1_data: { metadata: *shared }
  - object: { apiVersion: v1, kind: Secret, metadata: { name: shared, namespace: default } }
    editors:
      kubernetes_annotations: { <<: *edited-map, kind: Secret, annotations: { one: a } }
      kubernetes_secret_v1_data: { metadata: *shared }
  - object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: shared, namespace: default }
      spec:
        replicas: 0
        selector: { matchLabels: { app: shared } }
        template:
          metadata: { labels: { app: shared } }
          spec: { containers: [{ name: app, image: "sweep.invalid/app:1" }] }
    editors:
      kubernetes_labels: &deployment { api_version: apps/v1, kind: Deployment, metadata: *shared }
      kubernetes_env: { <<: *deployment, container: app }
