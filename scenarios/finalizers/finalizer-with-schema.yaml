description: A finalizer that a controller adds to a custom resource with a schema leaves every plan empty.
tags: [manifest, drift, replan]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: ../fixtures/widget.tf }
  - patch:
      object: Widget/one
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
  - replan: 2
