description: A disruption budget takes a label in place.
tags: [add]
checks: core
steps:
  - apply: { file: fixtures/disruption-budget.tf }
  - add: { to: kubernetes_pod_disruption_budget_v1.web.metadata, hcl: 'labels = { team = "blue" }' }
    expect: { plan: update }
