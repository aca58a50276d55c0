description: A container that forbids root itself is sent as planned.
tags: [faithful]
checks: [core, faithful]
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
              security_context { run_as_non_root = true }
              container {
                name  = "app"
                image = "example.invalid/app:1"
                security_context { run_as_non_root = true }
              }
            }
          }
        }
      }
