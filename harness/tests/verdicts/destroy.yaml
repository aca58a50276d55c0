description: Helm leaves an object whose policy is not `keep`, and says nothing.
tags: [fail, destroy]
files: [fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "a" {
        name  = "a"
        chart = "${path.module}/chart"
        set   = [{ name = "policy", value = "delete" }]
      }
