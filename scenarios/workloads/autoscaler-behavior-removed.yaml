description: Removing an autoscaler's behavior returns it to the default scaling rules.
tags: [removal]
checks: core
steps:
  - apply: { file: fixtures/autoscaler.tf }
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
  - remove: kubernetes_horizontal_pod_autoscaler_v2.web.spec.behavior
