description: Taking one of two limits out of a resource quota lifts that one.
tags: [removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_resource_quota_v1" "budget" {
        metadata { name = "budget" }
        spec {
          hard = { "services.nodeports" = 500, replicationcontrollers = 500 }
        }
      }
  - remove: kubernetes_resource_quota_v1.budget.spec.hard["services.nodeports"]
