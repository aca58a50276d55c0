description: A create and an update of kubernetes_storage_class_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_storage_class_v1" "slow" {
        metadata { name = "suite-slow" }
        storage_provisioner    = "example.invalid/none"
        allow_volume_expansion = false
        parameters             = { tier = "cold" }
      }
  - set: { at: kubernetes_storage_class_v1.slow.allow_volume_expansion, hcl: 'true' }
