description: A create and an update of kubernetes_resource_quota_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_resource_quota_v1" "budget" {
        metadata { name = "budget" }
        spec {
          hard = { "services.nodeports" = 500, replicationcontrollers = 500 }
        }
      }
  - remove: kubernetes_resource_quota_v1.budget.spec.hard["services.nodeports"]
