description: A create and an update of kubernetes_secret_v1 pass every check.
tags: [types, smoke]
steps:
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        data = { username = "sample-user", password = "first-sample", hint = "sample-hint" }
      }
  - set: { at: kubernetes_secret_v1.login.data.password, hcl: '"second-sample"' }
