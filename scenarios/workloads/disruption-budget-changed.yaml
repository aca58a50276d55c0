description: A disruption budget takes a new limit in place, as the API server allows.
tags: [update]
checks: core
steps:
  - apply: { file: fixtures/disruption-budget.tf }
  - set: { at: kubernetes_pod_disruption_budget_v1.web.spec.max_unavailable, hcl: 2 }
