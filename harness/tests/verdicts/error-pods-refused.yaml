description: The provider waits in vain for pods that the cluster refuses to make.
tags: [error]
setup:
  - { apiVersion: v1, kind: Namespace, metadata: { name: strict, labels: { pod-security.kubernetes.io/enforce: restricted } } }
steps:
  - apply: |
      resource "kubernetes_deployment_v1" "web" {
        timeouts { create = "3s" }
        metadata {
          name      = "web"
          namespace = "strict"
        }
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
