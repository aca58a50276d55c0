description: An object is the same under another version of its API.
tags: [fail, in-place]
setup: [{ file: fixtures/gadget-crd.yaml }]
steps:
  - apply: |
      resource "kubernetes_manifest" "a" {
        manifest = {
          apiVersion = "verdicts.example/v1beta1"
          kind       = "Gadget"
          metadata   = { name = "a", namespace = "default" }
          spec       = { size = 1 }
        }
      }
  - set: { at: kubernetes_manifest.a.manifest.apiVersion, hcl: '"verdicts.example/v1"' }
