description: A cluster role stops aggregating when its rule is removed.
steps:
  - apply: |
      resource "kubernetes_cluster_role_v1" "viewer" {
        metadata { name = "viewer" }
        aggregation_rule {
          cluster_role_selectors {
            match_labels = { "example.com/viewer" = "true" }
          }
        }
      }
  - remove: kubernetes_cluster_role_v1.viewer.aggregation_rule
