description: An empty list in a kubectl_manifest applies and settles although a webhook drops it.
tags: [kubectl, webhook]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - webhook: { kind: Widget, drop_empty: /spec }
  - apply: |
      resource "kubectl_manifest" "widget" {
        yaml_body = yamlencode({
          apiVersion = "suite.example/v1"
          kind       = "Widget"
          metadata   = { name = "one", namespace = "default" }
          spec       = { size = "small", zones = [] }
        })
      }
