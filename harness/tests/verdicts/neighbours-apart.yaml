description: A label that comes after the plan makes the update fail, so the other things are tried without it.
tags: [fail, neighbours]
checks: [neighbours]
steps:
  - apply: |
      resource "kubernetes_manifest" "a" {
        manifest = {
          apiVersion = "v1"
          kind       = "ConfigMap"
          metadata   = { name = "a", namespace = "default" }
          data       = { one = "1" }
        }
      }
  - set: { at: kubernetes_manifest.a.manifest.data.one, hcl: '"2"' }
