description: A plantimestamp() is no fault of the provider's, and hides no stale value that another provider's resource uses.
tags: [fail, zero-diff]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
        data = { one = "1" }
      }
      resource "kubernetes_config_map_v1" "b" {
        metadata { name = "b" }
        data = { at = plantimestamp() }
      }
      resource "null_resource" "version" {
        triggers = { version = kubernetes_config_map_v1.a.metadata[0].resource_version }
      }
  - set: { at: kubernetes_config_map_v1.a.data.one, hcl: '"2"' }
