description: A delete step aims at what is there.
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "own" {
        metadata { name = "own" }
      }
  - delete: ConfigMap/theirs
