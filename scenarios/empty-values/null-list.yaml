description: A list that a manifest sets to null settles, as one that is left out does.
tags: [manifest, replan]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: |
      resource "kubernetes_manifest" "widget" {
        manifest = {
          apiVersion = "suite.example/v1"
          kind       = "Widget"
          metadata   = { name = "one", namespace = "default" }
          spec       = { size = "small", zones = null }
        }
      }
