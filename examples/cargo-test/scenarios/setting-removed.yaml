description: A key that is removed from a config map goes from the live object.
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "app" {
        metadata { name = "app" }
        data = { mode = "fast", debug = "true" }
      }
  - remove: kubernetes_config_map_v1.app.data.debug
