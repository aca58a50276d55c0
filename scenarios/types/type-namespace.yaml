description: A create and an update of kubernetes_namespace_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_namespace_v1" "team" {
        metadata {
          name = "team"
        }
      }
  - add:
      to: kubernetes_namespace_v1.team.metadata
      hcl: labels = { team = "blue" }
