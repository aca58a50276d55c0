tags: [fail, consistent]
steps:
  - webhook: { kind: ConfigMap, merge: { data: { one: other } } }
  - apply: |
      resource "kubernetes_manifest" "a" {
        manifest = {
          apiVersion = "v1"
          kind       = "ConfigMap"
          metadata   = { name = "a", namespace = "default" }
          data       = { one = "1" }
        }
      }
