description: With its default wait, a Job's apply ends once the Job is complete, and later plans are empty.
tags: [replan, wait]
checks: core
steps:
  - apply: |
      resource "kubernetes_job_v1" "once" {
        metadata { name = "once" }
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
    expect:
      live:
        - object: Job/once
          has: { status: { succeeded: 1 } }
  - replan: 2
