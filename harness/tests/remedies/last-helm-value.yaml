tags: [fail]
files: [../verdicts/fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "a" {
        name         = "a"
        chart        = "${path.module}/chart"
        set          = [{ name = "colour", value = "red" }]
        reset_values = false
      }
  - remove: helm_release.a.set
