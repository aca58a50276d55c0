description: A refused update of a resource that has moved loses nothing.
tags: [pass]
checks: [recovery]
steps:
  - apply: { file: fixtures/map.tf }
  - apply: |
      resource "kubernetes_config_map_v1" "b" {
        metadata { name = "a" }
        data = { one = "1" }
      }
      moved {
        from = kubernetes_config_map_v1.a
        to   = kubernetes_config_map_v1.b
      }
