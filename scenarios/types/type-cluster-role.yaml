description: A create and an update of kubernetes_cluster_role_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../rbac/fixtures/aggregated-role.tf }
  - add:
      to: kubernetes_cluster_role_v1.viewer.aggregation_rule
      hcl: |
        cluster_role_selectors {
          match_labels = { "suite.example/audit" = "true" }
        }
