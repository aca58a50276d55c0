description: The namespace's policy refuses the pod, whatever provider sends it.
tags: [error]
setup:
  - { apiVersion: v1, kind: Namespace, metadata: { name: strict, labels: { pod-security.kubernetes.io/enforce: restricted } } }
steps:
  - apply: |
      resource "kubernetes_pod_v1" "p" {
        metadata {
          name      = "p"
          namespace = "strict"
        }
        spec {
          container {
            name  = "app"
            image = "example.invalid/app:1"
          }
        }
      }
