description: A timestamp() does not account for a list that every plan leaves open.
tags: [fail, zero-diff]
setup: [{ file: fixtures/gadget-crd.yaml }]
steps:
  - apply: |
      resource "kubernetes_manifest" "a" {
        manifest = {
          apiVersion = "verdicts.example/v1"
          kind       = "Gadget"
          metadata   = { name = "a", namespace = "default", labels = { day = formatdate("hhmmss", timestamp()) } }
          spec       = { size = 1, parts = null }
        }
      }
