description: The rotation of a write-only password is not lost when its first apply fails.
tags: [recovery]
checks: [core, recovery]
requires: { provider: ">=2.36" }
steps:
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        data_wo          = { password = "first value" }
        data_wo_revision = 1
      }
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        data_wo          = { password = "second value" }
        data_wo_revision = 2
      }
