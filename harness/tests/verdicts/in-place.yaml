description: The API server lets a storage class's mount options change.
tags: [fail, in-place]
steps:
  - apply: |
      resource "kubernetes_storage_class_v1" "a" {
        metadata { name = "a" }
        storage_provisioner = "example.com/disk"
        mount_options       = ["ro"]
      }
  - set: { at: kubernetes_storage_class_v1.a.mount_options, hcl: '["rw"]' }
