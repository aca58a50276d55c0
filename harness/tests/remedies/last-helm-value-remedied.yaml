tags: [pass]
files: [../verdicts/fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "a" {
        name         = "a"
        chart        = "${path.module}/chart"
        set          = [{ name = "colour", value = "red" }]
        reset_values = true
      }
  - remove: helm_release.a.set
