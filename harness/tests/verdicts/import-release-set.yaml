description: The values that `set` gives a release are not imported, and an empty document has none to import.
tags: [fail, import]
checks: [import]
files: [fixtures/plain-chart]
steps:
  - apply: |
      resource "helm_release" "a" {
        name   = "a"
        chart  = "./plain-chart"
        values = [yamlencode({})]
        set    = [{ name = "colour", value = "blue" }]
      }
