description: A create and an update of kubernetes_persistent_volume_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_persistent_volume_v1" "archive" {
        metadata { name = "suite-archive" }
        spec {
          storage_class_name = "suite-archive"
          capacity           = { storage = "1Gi" }
          access_modes       = ["ReadWriteMany"]
          mount_options      = ["noatime"]
          persistent_volume_source {
            nfs {
              server = "example.invalid"
              path   = "/archive"
            }
          }
        }
      }
  - remove: kubernetes_persistent_volume_v1.archive.spec.mount_options
