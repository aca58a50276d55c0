description: A manifest has the name of what is there.
steps:
  - apply: |
      resource "kubernetes_manifest" "it" {
        manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "theirs", namespace = "default" } }
      }
