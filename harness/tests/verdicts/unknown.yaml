description: An update of a manifest fails when the new value is unknown at plan.
tags: [fail, unknown, unknown]
checks: [unknown]
steps:
  - apply: |
      resource "kubernetes_manifest" "settings" {
        manifest = {
          apiVersion = "v1"
          kind       = "ConfigMap"
          metadata   = { name = "settings", namespace = "default" }
          data       = { endpoint = "blue" }
        }
      }
  - set: { at: kubernetes_manifest.settings.manifest.data.endpoint, hcl: '"green"' }
