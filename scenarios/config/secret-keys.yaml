description: A secret's keys can be changed and removed in place, and a new type, which is immutable, replaces it.
tags: [update, removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        data = { username = "sample-user", password = "first-sample", hint = "sample-hint" }
      }
  - set: { at: kubernetes_secret_v1.login.data.password, hcl: '"second-sample"' }
    expect: { plan: update }
  - remove: kubernetes_secret_v1.login.data.hint
  - add: { to: kubernetes_secret_v1.login, hcl: type = "kubernetes.io/basic-auth" }
    expect: { plan: replace }
