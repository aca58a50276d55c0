description: A new release holds an object that is there.
files: [../fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "it" {
        name  = "own"
        chart = "${path.module}/chart"
        set   = [{ name = "name", value = "theirs" }]
      }
