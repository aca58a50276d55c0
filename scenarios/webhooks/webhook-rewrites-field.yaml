description: A manifest's value that a webhook rewrites applies and settles when it is in computed_fields.
tags: [manifest, webhook]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - webhook: { kind: Widget, merge: { spec: { size: medium } } }
  - apply: |
      resource "kubernetes_manifest" "widget" {
        computed_fields = ["spec.size"]
        manifest = {
          apiVersion = "suite.example/v1"
          kind       = "Widget"
          metadata   = { name = "one", namespace = "default" }
          spec       = { size = "small" }
        }
      }
    expect:
      live:
        - object: Widget/one
          has: { spec: { size: medium } }
