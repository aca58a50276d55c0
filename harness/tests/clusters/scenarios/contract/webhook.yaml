description: The API server calls the harness's webhook, on a create and on an update.
steps:
  - webhook: { kind: ConfigMap, merge: { metadata: { annotations: { kubernetes.io/called: "yes" } } } }
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "hooked" }
      }
    expect:
      live:
        - object: ConfigMap/hooked
          has: { metadata: { annotations: { kubernetes.io/called: "yes" } } }
  - webhook: { kind: ConfigMap, operations: [UPDATE], deny: not today }
  - add: { to: kubernetes_config_map_v1.it, hcl: 'data = { key = "value" }' }
    expect: { error: not today }
