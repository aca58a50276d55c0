description: The provider creates the new object while a finalizer still holds the old one.
tags: [fail, neighbours]
checks: [neighbours]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
        immutable = true
        data      = { one = "1" }
      }
  - set: { at: kubernetes_config_map_v1.a.data.one, hcl: '"2"' }
