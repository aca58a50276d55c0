description: Removing one of an aggregation rule's two selectors leaves only the other.
tags: [removal]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/1360]
steps:
  - apply: { file: fixtures/aggregated-role.tf }
  - add:
      to: kubernetes_cluster_role_v1.viewer.aggregation_rule
      hcl: |
        cluster_role_selectors {
          match_labels = { "suite.example/audit" = "true" }
        }
  - remove: kubernetes_cluster_role_v1.viewer.aggregation_rule.cluster_role_selectors[0]
