description: A timestamp() in one container excuses no diff in another container, or in another variable.
tags: [fail, zero-diff, zero-diff]
steps:
  - webhook:
      kind: Deployment
      patch:
        - { op: add, path: /spec/template/spec/containers/-, value: { name: side, image: example.invalid/side:1 } }
        - { op: replace, path: /spec/template/spec/containers/0/env/1/value, value: theirs }
      operations: [CREATE]
  - apply: |
      resource "kubernetes_deployment_v1" "web" {
        wait_for_rollout = false
        metadata { name = "web" }
        spec {
          replicas = 0
          selector { match_labels = { app = "web" } }
          template {
            metadata { labels = { app = "web" } }
            spec {
              container {
                name  = "web"
                image = "example.invalid/web:1"
                env {
                  name  = "AT"
                  value = timestamp()
                }
                env {
                  name  = "OWNER"
                  value = "ours"
                }
              }
            }
          }
        }
      }
