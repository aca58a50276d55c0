description: Someone else's config map and release, which are there for as long as the gate is shut.
files: [fixtures/chart]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "theirs" }
        data = { owner = "someone else" }
      }
      resource "helm_release" "it" {
        name  = "their-release"
        chart = "${path.module}/chart"
        set   = [{ name = "name", value = "their-release" }]
      }
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "theirs" }
        data = { owner = "someone else" }
      }
      resource "helm_release" "it" {
        name  = "their-release"
        chart = "${path.module}/chart"
        set   = [{ name = "name", value = "their-release" }]
      }
      # GATE
