tags: [fail, destroy]
files: [fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "a" {
        name  = "a"
        chart = "${path.module}/chart"
        set   = [{ name = "policy", value = "keep" }]
      }
