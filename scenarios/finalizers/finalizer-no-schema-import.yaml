description: A custom resource with no schema is imported with a controller's finalizer on it, and is not replaced.
tags: [manifest, import]
checks: core
setup:
  - file: fixtures/note-crd.yaml
  - apiVersion: suite.example/v1
    kind: Note
    metadata: { name: one }
    spec: { text: hello }
steps:
  - patch:
      object: Note/one
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
  - import:
      to: kubernetes_manifest.note
      id: apiVersion=suite.example/v1,kind=Note,namespace=default,name=one
      hcl: { file: fixtures/note.tf }
    # An import leaves `manifest` unset, and the provider documents that the first apply fills it in.
    expect: { plan: update }
  - apply: { file: fixtures/note.tf }
