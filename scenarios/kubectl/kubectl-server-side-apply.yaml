description: With server-side apply, a field removed from a custom resource goes, and a controller's finalizer causes no diff.
tags: [kubectl, removal, drift]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: |
      resource "kubectl_manifest" "widget" {
        server_side_apply = true
        yaml_body = yamlencode({
          apiVersion = "suite.example/v1"
          kind       = "Widget"
          metadata   = { name = "one", namespace = "default" }
          spec       = { size = "small", colour = "red" }
        })
      }
  - remove: kubectl_manifest.widget.yaml_body.spec.colour
  - patch:
      object: Widget/one
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
