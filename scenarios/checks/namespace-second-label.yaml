description: A namespace keeps its pod-security label when it gets a second label from Terraform.
tags: [neighbours]
checks: [core, neighbours]
steps:
  - apply: |
      resource "kubernetes_namespace_v1" "team" {
        metadata {
          name = "team"
          labels = { tier = "web" }
        }
      }
  - add: { to: kubernetes_namespace_v1.team.metadata.labels, hcl: team = "blue" }
