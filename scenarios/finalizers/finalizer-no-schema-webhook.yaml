description: A finalizer that a webhook adds to a custom resource with no schema leaves the plan empty.
tags: [manifest, webhook]
checks: core
setup:
  - file: fixtures/note-crd.yaml
steps:
  - webhook:
      kind: Note
      operations: [CREATE]
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
  - apply: { file: fixtures/note.tf }
