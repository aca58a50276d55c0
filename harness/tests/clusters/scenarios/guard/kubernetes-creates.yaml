description: A typed resource has the name of what is there.
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "theirs" }
      }
