description: Taking one of a limit range's two bounds out lifts that one.
tags: [removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_limit_range_v1" "bounds" {
        metadata { name = "bounds" }
        spec {
          limit {
            type = "PersistentVolumeClaim"
            min  = { storage = "1Ki" }
            max  = { storage = "100Ti" }
          }
        }
      }
  - remove: kubernetes_limit_range_v1.bounds.spec.limit.min
