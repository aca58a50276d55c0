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
      kubernetes_labels: &map { api_version: v1, kind: ConfigMap, metadata: *shared }
      kubernetes_config_map_v1_data: { metadata: *shared }
  - object: { apiVersion: v1, kind: Secret, metadata: { name: shared, namespace: default } }
    editors:
      kubernetes_annotations: { <<: *map, kind: Secret, annotations: { one: a } }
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
