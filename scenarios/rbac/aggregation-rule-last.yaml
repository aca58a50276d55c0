description: The aggregation rule can be taken off a cluster role.
tags: [removal, smoke]
checks: core
steps:
  - apply: { file: fixtures/aggregated-role.tf }
  - remove: kubernetes_cluster_role_v1.viewer.aggregation_rule
