description: No step updates the object, so the check brings about an update. That one replaces the whole spec.
tags: [fail, neighbours]
checks: [neighbours]
steps:
  - apply: |
      resource "kubernetes_deployment_v1" "a" {
        wait_for_rollout = false
        metadata { name = "a" }
        spec {
          replicas = 0
          selector { match_labels = { app = "a" } }
          template {
            metadata { labels = { app = "a" } }
            spec {
              container {
                name  = "app"
                image = "example.invalid/app:1"
              }
            }
          }
        }
      }
  - add:
      to: kubernetes_deployment_v1.a
      hcl: lifecycle { ignore_changes = [metadata[0].annotations] }
