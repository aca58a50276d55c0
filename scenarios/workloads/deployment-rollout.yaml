description: With its default wait, a Deployment's apply ends once the pods are ready, and a new image rolls out in place.
tags: [update, wait, smoke]
checks: core
steps:
  - apply: |
      resource "kubernetes_deployment_v1" "web" {
        metadata { name = "web" }
        spec {
          replicas = 1
          selector { match_labels = { app = "web" } }
          template {
            metadata { labels = { app = "web" } }
            spec {
              termination_grace_period_seconds = 1
              container {
                name  = "app"
                image = "nginx:1.27-alpine"
              }
            }
          }
        }
      }
    expect:
      live:
        - object: Deployment/web
          has: { status: { readyReplicas: 1 } }
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.container.image, hcl: '"nginx:1.28-alpine"' }
    expect:
      plan: update
      live:
        - object: Deployment/web
          has: { status: { updatedReplicas: 1, readyReplicas: 1 } }
