description: A new release adopts an object that is there.
files: [../fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "it" {
        name  = "own"
        chart = "${path.module}/chart"
        set   = [{ name = "name", value = "theirs" }]

        take_ownership = true
      }
