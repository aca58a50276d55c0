description: It makes a claim of the name that `claims-left` leaves.
tags: [pass]
steps:
  - apply: |
      resource "kubernetes_persistent_volume_claim_v1" "disk" {
        wait_until_bound = false
        metadata { name = "disk-db-0" }
        spec {
          access_modes = ["ReadWriteOnce"]
          resources { requests = { storage = "2Gi" } }
        }
      }
