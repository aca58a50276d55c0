description: A DaemonSet is lost when its wait fails, and its update does not wait.
tags: [fail, wait, wait]
checks: [wait]
steps:
  - apply: |
      resource "kubernetes_daemon_set_v1" "web" {
        metadata { name = "web" }
        spec {
          selector { match_labels = { app = "web" } }
          template {
            metadata { labels = { app = "web" } }
            spec {
              container {
                name  = "app"
                image = "example.invalid/app:1"
              }
            }
          }
        }
      }
  - set: { at: kubernetes_daemon_set_v1.web.spec.template.spec.container.image, hcl: '"example.invalid/app:2"' }
