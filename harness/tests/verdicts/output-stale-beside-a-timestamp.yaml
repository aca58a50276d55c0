description: A timestamp() accounts for the output that is computed from it, and not for a stale one.
tags: [fail, zero-diff]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
        data = { one = "1" }
      }
      resource "kubernetes_config_map_v1" "b" {
        metadata { name = "b" }
        data = { at = timestamp() }
      }
      output "at" { value = kubernetes_config_map_v1.b.data }
      output "version" { value = kubernetes_config_map_v1.a.metadata[0].resource_version }
  - set: { at: kubernetes_config_map_v1.a.data.one, hcl: '"2"' }
