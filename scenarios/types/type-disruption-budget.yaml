description: A create and an update of kubernetes_pod_disruption_budget_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../workloads/fixtures/disruption-budget.tf }
  - add:
      to: kubernetes_pod_disruption_budget_v1.web.metadata
      hcl: labels = { team = "blue" }
