description: A resource that edits an object plans to edit it again once that object is gone, and does not fail.
tags: [drift]
checks: core
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "shared" {
        metadata { name = "shared" }
        lifecycle { ignore_changes = [data] }
      }
      resource "kubernetes_config_map_v1_data" "ours" {
        metadata { name = kubernetes_config_map_v1.shared.metadata[0].name }
        data = { ours = "1" }
      }
  - delete: ConfigMap/shared
