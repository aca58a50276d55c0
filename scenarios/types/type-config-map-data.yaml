description: A create and an update of kubernetes_config_map_v1_data pass every check.
tags: [types]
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
