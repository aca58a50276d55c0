description: An import does not read the values of a release.
tags: [fail, import]
checks: [import]
files: [fixtures/plain-chart]
steps:
  - apply: |
      resource "helm_release" "a" {
        name   = "a"
        chart  = "./plain-chart"
        values = [yamlencode({ colour = "blue" })]
      }
