description: A Pod takes a label in place, and what admission and the scheduler added to it causes no diff.
tags: [add, wait]
checks: core
steps:
  - apply: |
      resource "kubernetes_pod_v1" "shell" {
        metadata { name = "shell" }
        spec {
          termination_grace_period_seconds = 1
          container {
            name    = "shell"
            image   = "busybox:1.37"
            command = ["sleep", "3600"]
          }
        }
      }
  - add: { to: kubernetes_pod_v1.shell.metadata, hcl: 'labels = { team = "blue" }' }
    expect: { plan: update }
