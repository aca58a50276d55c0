description: The rotation of a password is not lost when its first apply fails.
tags: [recovery]
checks: [core, recovery]
steps:
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        data = { password = "first value" }
      }
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        data = { password = "second value" }
      }
