description: An empty list that a webhook drops applies and settles when it is in computed_fields.
tags: [manifest, webhook]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - webhook: { kind: Widget, drop_empty: /spec }
  - apply: |
      resource "kubernetes_manifest" "widget" {
        computed_fields = ["spec.zones"]
        manifest = {
          apiVersion = "suite.example/v1"
          kind       = "Widget"
          metadata   = { name = "one", namespace = "default" }
          spec       = { size = "small", zones = [] }
        }
      }
    expect:
      live:
        - object: Widget/one
          lacks: [/spec/zones]
