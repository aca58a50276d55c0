description: No provider can apply a kind that nobody defined.
tags: [error]
steps:
  - apply: |
      resource "kubernetes_manifest" "a" {
        manifest = { apiVersion = "none.example/v1", kind = "Nothing", metadata = { name = "a" } }
      }
