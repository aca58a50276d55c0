description: A claim keeps the storage class that it names, and a size in other units causes no diff.
tags: [replan]
checks: core
steps:
  - apply: |
      resource "kubernetes_persistent_volume_claim_v1" "data" {
        wait_until_bound = false
        metadata { name = "data" }
        spec {
          storage_class_name = "suite-absent"
          access_modes       = ["ReadWriteOnce"]
          resources { requests = { storage = "1024Mi" } }
        }
      }
    expect:
      live:
        - object: PersistentVolumeClaim/data
          has: { spec: { storageClassName: suite-absent, resources: { requests: { storage: 1Gi } } } }
