description: A create and an update of kubernetes_persistent_volume_claim_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_persistent_volume_claim_v1" "data" {
        wait_until_bound = false
        metadata {
          name   = "data"
          labels = { team = "blue" }
        }
        spec {
          storage_class_name = "suite-absent"
          access_modes       = ["ReadWriteOnce"]
          resources { requests = { storage = "1024Mi" } }
        }
      }
  - set: { at: kubernetes_persistent_volume_claim_v1.data.metadata.labels.team, hcl: '"green"' }
