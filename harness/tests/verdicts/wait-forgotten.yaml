description: After an update whose wait failed, the plan is empty while no new pod runs.
tags: [fail, wait]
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
  - replan: 1
