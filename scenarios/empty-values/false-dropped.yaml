description: A false in a manifest applies although a webhook drops it, as Go's omitempty does.
tags: [manifest, webhook]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - webhook: { kind: Widget, drop_empty: /spec }
  - apply: { file: ../fixtures/widget.tf }
  - add: { to: kubernetes_manifest.widget.manifest.spec, hcl: paused = false }
