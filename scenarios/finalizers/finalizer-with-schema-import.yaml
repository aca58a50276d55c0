description: A custom resource with a schema is imported with a controller's finalizer on it, and is not replaced.
tags: [manifest, import]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
  - apiVersion: suite.example/v1
    kind: Widget
    metadata: { name: one }
    spec: { size: small }
steps:
  - patch:
      object: Widget/one
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
  - import:
      to: kubernetes_manifest.widget
      id: apiVersion=suite.example/v1,kind=Widget,namespace=default,name=one
      hcl: { file: ../fixtures/widget.tf }
    # An import leaves `manifest` unset, and the provider documents that the first apply fills it in.
    expect: { plan: update }
  - apply: { file: ../fixtures/widget.tf }
