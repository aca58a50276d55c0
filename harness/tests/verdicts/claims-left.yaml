description: It leaves a claim, which the harness has to remove before `claims-made-afterwards`.
tags: [pass]
steps:
  - apply: |
      resource "kubernetes_stateful_set_v1" "db" {
        metadata { name = "db" }
        spec {
          service_name = "db"
          selector { match_labels = { app = "db" } }
          template {
            metadata { labels = { app = "db" } }
            spec {
              container {
                name  = "db"
                image = "example.invalid/db:1"
              }
            }
          }
          volume_claim_template {
            metadata { name = "disk" }
            spec {
              access_modes = ["ReadWriteOnce"]
              resources { requests = { storage = "1Gi" } }
            }
          }
        }
      }
    expect: { live: [{ object: PersistentVolumeClaim/disk-db-0, has: { kind: PersistentVolumeClaim } }] }
