description: A custom resource of a kind with no schema can be imported, and planned with unknown values.
tags: [manifest, import, unknown]
checks: [core, import, unknown]
setup:
  - file: ../finalizers/fixtures/note-crd.yaml
steps:
  - apply: { file: ../finalizers/fixtures/note.tf }
