description: Removing the last volume mount unmounts the volume, which stays.
tags: [removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_deployment" "web" {
        wait_for_rollout = false
        metadata { name = "web" }
        spec {
          replicas = 0
          selector { match_labels = { app = "web" } }
          template {
            metadata { labels = { app = "web" } }
            spec {
              container {
                name  = "app"
                image = "example.invalid/app:1"
                volume_mount {
                  name       = "scratch"
                  mount_path = "/scratch"
                }
              }
              volume {
                name = "scratch"
                empty_dir {}
              }
            }
          }
        }
      }
  - remove: kubernetes_deployment.web.spec.template.spec.container.volume_mount
