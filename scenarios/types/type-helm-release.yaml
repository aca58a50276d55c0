description: A create and an update of helm_release pass every check.
tags: [types, helm, any-syntax]
requires: { provider: ">=2.17" }
files: [../helm/fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "greeter" {
        name      = "greeter"
        namespace = "default"
        chart     = "${path.module}/chart"
        set       = [{ name = "greeting", value = "welcome" }]
        values    = [yamlencode({ account = true })]
      }
  - remove: helm_release.greeter.values
