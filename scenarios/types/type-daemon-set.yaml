description: A create and an update of kubernetes_daemon_set_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_daemon_set_v1" "agent" {
        metadata {
          name = "agent"
        }
        spec {
          selector {
            match_labels = { app = "agent" }
          }
          template {
            metadata {
              labels = { app = "agent" }
            }
            spec {
              # No node has this label, so there is no pod to wait for.
              node_selector = { "suite.example/pool" = "none" }
              container {
                name  = "agent"
                image = "example.invalid/agent:1"
              }
            }
          }
        }
      }
  - set: { at: kubernetes_daemon_set_v1.agent.spec.template.spec.container.image, hcl: '"example.invalid/agent:2"' }
