description: A claim with an empty storage class name is sent with it, which is how Kubernetes is told to use no class.
tags: [add]
checks: [core, faithful, drift]
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/1379]
steps:
  - apply: |
      resource "kubernetes_persistent_volume_claim_v1" "data" {
        wait_until_bound = false
        metadata { name = "data" }
        spec {
          storage_class_name = ""
          access_modes       = ["ReadWriteOnce"]
          resources { requests = { storage = "1Gi" } }
          # Provisioners leave a claim with a selector alone, and no volume matches this one.
          selector { match_labels = { "suite.example/volume" = "none" } }
        }
      }
    expect:
      live:
        - object: PersistentVolumeClaim/data
          has: { spec: { storageClassName: "" } }
