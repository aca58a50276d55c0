description: A field that a webhook fills in on a custom resource, and that the manifest leaves out, causes no diff.
tags: [manifest, webhook]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - webhook: { kind: Widget, merge: { spec: { colour: grey } } }
  - apply: { file: ../fixtures/widget.tf }
  - set: { at: kubernetes_manifest.widget.manifest.spec.size, hcl: '"large"' }
    expect:
      live:
        - object: Widget/one
          has: { spec: { size: large, colour: grey } }
