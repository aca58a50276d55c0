description: The plan shows it when someone makes a read-only root writable.
tags: [drift]
checks: [core, drift]
steps:
  - apply: |
      resource "kubernetes_deployment_v1" "web" {
        wait_for_rollout = false
        metadata {
          name = "web"
        }
        spec {
          replicas = 0
          selector {
            match_labels = { app = "web" }
          }
          template {
            metadata {
              labels = { app = "web" }
            }
            spec {
              container {
                name  = "app"
                image = "example.invalid/app:1"
                security_context { read_only_root_filesystem = true }
              }
            }
          }
        }
      }
