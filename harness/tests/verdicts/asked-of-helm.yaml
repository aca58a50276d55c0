description: A hook, an object that is to be kept and the number of the revision are what the chart asks for.
tags: [pass]
files: [fixtures/lasting-chart]
steps:
  - apply: |
      resource "helm_release" "a" {
        name   = "a"
        chart  = "${path.module}/lasting-chart"
        values = ["size: 1"]
      }
  - set: { at: helm_release.a.values, hcl: '["size: 2"]' }
