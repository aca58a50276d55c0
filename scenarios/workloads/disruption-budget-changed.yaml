description: A disruption budget takes a new limit in place, as the API server allows.
tags: [update]
steps:
  - apply: |
      resource "kubernetes_pod_disruption_budget_v1" "web" {
        metadata { name = "web" }
        spec {
          max_unavailable = 1
          selector { match_labels = { app = "web" } }
        }
      }
  - set: { at: kubernetes_pod_disruption_budget_v1.web.spec.max_unavailable, hcl: 2 }
