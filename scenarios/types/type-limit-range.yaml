description: A create and an update of kubernetes_limit_range_v1 pass every check.
tags: [types]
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
