description: A running provider sees a kind that an earlier step defined, and the twin is made in the same order.
tags: [pass]
steps:
  - apply: |
      resource "kubernetes_manifest" "definition" {
        manifest = {
          apiVersion = "apiextensions.k8s.io/v1"
          kind       = "CustomResourceDefinition"
          metadata   = { name = "things.test.example" }
          spec = {
            group = "test.example"
            scope = "Namespaced"
            names = { kind = "Thing", plural = "things" }
            versions = [{
              name    = "v1"
              served  = true
              storage = true
              schema  = { openAPIV3Schema = { type = "object", properties = { size = { type = "string" } } } }
            }]
          }
        }
      }
  - add:
      hcl: |
        resource "kubernetes_manifest" "thing" {
          depends_on = [kubernetes_manifest.definition]
          manifest = {
            apiVersion = "test.example/v1"
            kind       = "Thing"
            metadata   = { name = "a", namespace = "default" }
            size       = "small"
          }
        }
