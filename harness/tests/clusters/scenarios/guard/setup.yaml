description: A setup object has the name of what is there.
setup:
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: theirs } }
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "own" {
        metadata { name = "own" }
      }
