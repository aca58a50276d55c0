description: No plan prints a sensitive value of a manifest, and neither does the error of a failed request.
tags: [sensitive]
checks: [core, sensitive, recovery]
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
