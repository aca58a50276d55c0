description: Removing one of an autoscaler's two metrics leaves only the other.
tags: [removal]
checks: core
steps:
  - apply: { file: fixtures/autoscaler.tf }
  - add:
      to: kubernetes_horizontal_pod_autoscaler_v2.web.spec
      hcl: |
        metric {
          type = "Resource"
          resource {
            name = "memory"
            target {
              type                = "Utilization"
              average_utilization = 80
            }
          }
        }
  - remove: kubernetes_horizontal_pod_autoscaler_v2.web.spec.metric[0]
