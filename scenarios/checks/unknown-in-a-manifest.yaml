description: A changed value of a manifest may be unknown at plan.
tags: [unknown]
checks: [core, unknown]
steps:
  - apply: |
      resource "kubernetes_manifest" "settings" {
        manifest = {
          apiVersion = "v1"
          kind       = "ConfigMap"
          metadata   = { name = "settings", namespace = "default" }
          data       = { endpoint = "blue.example" }
        }
      }
  - set: { at: kubernetes_manifest.settings.manifest.data.endpoint, hcl: '"green.example"' }
