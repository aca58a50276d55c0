description: The create and the update of a Deployment wait for its pods.
tags: [wait]
checks: [core, wait]
steps:
  - apply: |
      resource "kubernetes_deployment_v1" "web" {
        metadata { name = "web" }
        spec {
          selector { match_labels = { app = "web" } }
          template {
            metadata { labels = { app = "web" } }
            spec {
              container {
                name  = "app"
                image = "nginx:1.27-alpine"
              }
            }
          }
        }
      }
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.container.image, hcl: '"nginx:1.28-alpine"' }
