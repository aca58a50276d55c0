description: The create and the update of a DaemonSet wait for its pods.
tags: [wait]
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
