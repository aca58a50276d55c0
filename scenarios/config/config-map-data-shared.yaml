description: A kubernetes_config_map_v1_data resource adds and removes its own keys, and leaves the others alone.
tags: [add, removal]
checks: core
setup:
  - apiVersion: v1
    kind: ConfigMap
    metadata: { name: shared }
    data: { theirs: kept }
steps:
  - apply: |
      resource "kubernetes_config_map_v1_data" "ours" {
        metadata { name = "shared" }
        data = { first = "1", second = "2" }
      }
  - remove: kubernetes_config_map_v1_data.ours.data.first
    expect:
      live:
        - object: ConfigMap/shared
          has: { data: { theirs: kept, second: "2" } }
          lacks: [/data/first]
