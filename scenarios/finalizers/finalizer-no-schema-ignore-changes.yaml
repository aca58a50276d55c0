description: With the finalizers in ignore_changes, one that a controller adds leaves the plan empty.
tags: [manifest, drift]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/1378]
setup:
  - file: fixtures/note-crd.yaml
steps:
  - apply: |
      resource "kubernetes_manifest" "note" {
        manifest = {
          apiVersion = "suite.example/v1"
          kind       = "Note"
          metadata   = { name = "one", namespace = "default" }
          spec       = { text = "hello" }
        }
        lifecycle {
          ignore_changes = [manifest.metadata.finalizers, object.metadata.finalizers]
        }
      }
  - patch:
      object: Note/one
      merge: { metadata: { finalizers: [suite.example/cleanup] } }
