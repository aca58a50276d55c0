description: Provider 3.1.0 leaves the last pull secret on a Deployment.
steps:
  - apply: |
      resource "kubernetes_deployment_v1" "it" {
        wait_for_rollout = false
        metadata { name = "removal" }
        spec {
          replicas = 0
          selector { match_labels = { app = "removal" } }
          template {
            metadata { labels = { app = "removal" } }
            spec {
              image_pull_secrets { name = "registry" }
              container {
                name  = "app"
                image = "example.invalid/app:1"
              }
            }
          }
        }
      }
  - remove: kubernetes_deployment_v1.it.spec.template.spec.image_pull_secrets
