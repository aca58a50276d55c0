description: A create and an update of kubernetes_job_v1 pass every check.
tags: [types, wait]
steps:
  - apply: |
      resource "kubernetes_job_v1" "once" {
        metadata {
          name   = "once"
          labels = { team = "blue" }
        }
        spec {
          template {
            metadata {}
            spec {
              container {
                name    = "once"
                image   = "busybox:1.37"
                command = ["true"]
              }
            }
          }
        }
      }
  - set: { at: kubernetes_job_v1.once.metadata.labels.team, hcl: '"green"' }
