description: A create and an update of kubernetes_horizontal_pod_autoscaler_v2 pass every check.
tags: [types]
steps:
  - apply: { file: ../workloads/fixtures/autoscaler.tf }
  - add:
      to: kubernetes_horizontal_pod_autoscaler_v2.web.spec
      hcl: |
        behavior {
          scale_up {
            select_policy = "Min"
            policy {
              type           = "Pods"
              value          = 1
              period_seconds = 60
            }
          }
          scale_down {
            select_policy = "Min"
            policy {
              type           = "Pods"
              value          = 1
              period_seconds = 120
            }
          }
        }
