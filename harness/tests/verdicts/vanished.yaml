description: A LimitRange that has gone after the plan fails the destroy.
tags: [fail, recovery]
checks: [recovery]
steps:
  - apply: |
      resource "kubernetes_limit_range_v1" "bounds" {
        metadata { name = "bounds" }
        spec {
          limit {
            type = "Pod"
            max  = { cpu = "2" }
          }
        }
      }
