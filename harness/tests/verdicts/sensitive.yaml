description: A manifest has its sensitive value in `object` too.
tags: [fail, sensitive]
checks: [sensitive]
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
