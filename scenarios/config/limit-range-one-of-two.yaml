description: Taking out one of a limit range's two limits leaves only the other.
tags: [removal]
steps:
  - apply: |
      resource "kubernetes_limit_range_v1" "bounds" {
        metadata { name = "bounds" }
        spec {
          limit {
            type = "PersistentVolumeClaim"
            max  = { storage = "100Ti" }
          }
          limit {
            type = "PersistentVolumeClaim"
            min  = { storage = "1Ki" }
          }
        }
      }
  - remove: kubernetes_limit_range_v1.bounds.spec.limit[0]
