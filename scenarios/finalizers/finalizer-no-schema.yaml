description: A finalizer that a controller adds to a custom resource with no schema leaves every plan empty.
tags: [manifest, drift, replan, smoke]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/1669]
setup:
  - file: fixtures/note-crd.yaml
steps:
  - apply: { file: fixtures/note.tf }
  - patch:
      object: Note/one
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
  - replan: 2
