description: With no webhook, an empty list and a false in a manifest reach the object and settle.
tags: [manifest, add]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: fixtures/widget-empty-list.tf }
  - add: { to: kubernetes_manifest.widget.manifest.spec, hcl: paused = false }
    expect:
      live:
        - object: Widget/one
          has: { spec: { zones: [], paused: false } }
