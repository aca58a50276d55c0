description: No plan prints a sensitive value of a manifest.
tags: [sensitive]
steps:
  - apply: |
      resource "kubernetes_manifest" "settings" {
        manifest = {
          apiVersion = "v1"
          kind       = "ConfigMap"
          metadata   = { name = "settings", namespace = "default" }
          data       = { endpoint = sensitive("postgres://made-up-login@db.example") }
        }
      }
