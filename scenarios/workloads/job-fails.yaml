description: A Job whose container exits with an error fails the apply that waits for it.
tags: [wait, smoke]
checks: core
requires: { nodes: real }
steps:
  - apply: |
      resource "kubernetes_job_v1" "once" {
        metadata { name = "once" }
        spec {
          backoff_limit = 0
          template {
            metadata {}
            spec {
              container {
                name    = "once"
                image   = "busybox:1.37"
                command = ["false"]
              }
            }
          }
        }
      }
    expect: { error: is in failed state }
