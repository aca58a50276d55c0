description: A namespace gives up its last label in place, and goes on destroy with what was created in it.
tags: [removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_namespace_v1" "team" {
        metadata {
          name   = "suite-team"
          labels = { team = "blue" }
        }
      }

      resource "kubernetes_config_map_v1" "settings" {
        metadata {
          name      = "settings"
          namespace = kubernetes_namespace_v1.team.metadata[0].name
        }
      }
  - remove: kubernetes_namespace_v1.team.metadata.labels
