description: A finalizer that a webhook adds to a custom resource with a schema leaves the plan empty.
tags: [manifest, webhook]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - webhook:
      kind: Widget
      operations: [CREATE]
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
  - apply: { file: ../fixtures/widget.tf }
    expect:
      live:
        - object: Widget/one
          has: { metadata: { finalizers: [suite.example/cleanup] } }
