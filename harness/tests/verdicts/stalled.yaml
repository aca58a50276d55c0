description: After a stall an error is right, and the apply succeeds once pods run again.
tags: [pass]
checks: [wait]
steps:
  - apply: |
      resource "kubernetes_deployment_v1" "web" {
        metadata { name = "web" }
        timeouts { update = "2s" }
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
  - cluster: { pods: stall }
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.container.image, hcl: '"example.invalid/app:2"' }
  - cluster: { pods: run }
  - replan: 1
