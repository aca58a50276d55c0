description: The map that holds the provider's key is not the provider's, so it is not taken away.
tags: [pass]
checks: [drift]
setup:
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { theirs: "1" } }
steps:
  - apply: |
      resource "kubernetes_config_map_v1_data" "a" {
        metadata { name = "a" }
        data = { ours = "2" }
      }
