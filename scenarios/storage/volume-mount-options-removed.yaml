description: A persistent volume gives up its mount options in place.
tags: [removal]
checks: core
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
