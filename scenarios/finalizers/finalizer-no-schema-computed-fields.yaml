description: With the finalizers in computed_fields, one that a controller adds leaves the plan empty.
tags: [manifest, drift]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/1669]
setup:
  - file: fixtures/note-crd.yaml
steps:
  - apply: |
      resource "kubernetes_manifest" "note" {
        computed_fields = ["metadata.finalizers"]
        manifest = {
          apiVersion = "suite.example/v1"
          kind       = "Note"
          metadata   = { name = "one", namespace = "default" }
          spec       = { text = "hello" }
        }
      }
  - patch:
      object: Note/one
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
