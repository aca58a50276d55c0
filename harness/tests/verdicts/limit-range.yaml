description: The defaults of a LimitRange go into a pod only when it is created.
tags: [pass]
steps:
  - apply: |
      resource "kubernetes_namespace_v1" "n" {
        metadata { name = "limited" }
      }
      resource "kubernetes_limit_range_v1" "l" {
        metadata {
          name      = "l"
          namespace = kubernetes_namespace_v1.n.id
        }
        spec {
          limit {
            type            = "Container"
            default         = { memory = "64Mi" }
            default_request = { memory = "32Mi" }
          }
        }
      }
      resource "kubernetes_pod_v1" "p" {
        metadata {
          name      = "p"
          namespace = kubernetes_limit_range_v1.l.metadata[0].namespace
        }
        spec {
          container {
            name  = "app"
            image = "example.invalid/app:1"
          }
        }
      }
  - set: { at: kubernetes_limit_range_v1.l.spec.limit.default.memory, hcl: '"128Mi"' }
