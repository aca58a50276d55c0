description: A namespace keeps its pod-security label when it gets its first label from Terraform.
tags: [neighbours]
checks: [core, neighbours]
steps:
  - apply: |
      resource "kubernetes_namespace_v1" "team" {
        metadata {
          name = "team"
        }
      }
  - add: { to: kubernetes_namespace_v1.team.metadata, hcl: 'labels = { team = "blue" }' }
