description: A key goes from a config map.
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "removal" }
        data = { kept = "1", dropped = "2" }
      }
  - remove: kubernetes_config_map_v1.it.data.dropped
