description: A release has the name of one that is there.
files: [../fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "it" {
        name  = "their-release"
        chart = "${path.module}/chart"
        set   = [{ name = "name", value = "own" }]
      }
