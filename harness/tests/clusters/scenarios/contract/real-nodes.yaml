description: No cluster of these tests runs containers.
requires: { nodes: real }
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "real" }
      }
