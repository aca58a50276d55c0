description: A replaced object whose name is generated loses nothing of other writers', beside the update of another resource.
tags: [pass]
checks: [neighbours]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "a" {
        metadata { generate_name = "a-" }
        immutable = true
        data      = { one = "1" }
      }
      resource "kubernetes_config_map_v1" "b" {
        metadata { name = "b" }
        data = { uses = kubernetes_config_map_v1.a.metadata[0].name }
      }
  - set: { at: kubernetes_config_map_v1.a.data.one, hcl: '"2"' }
