description: A release that is there is upgraded.
files: [../fixtures/chart]
steps:
  - apply: |
      resource "helm_release" "it" {
        name  = "their-release"
        chart = "${path.module}/chart"
        set   = [{ name = "name", value = "own" }]

        upgrade_install = true
      }
