description: A claim is bound and a load balancer gets its address.
tags: [pass]
steps:
  - cluster: { claims: ready, load_balancers: ready }
  - apply: |
      resource "kubernetes_persistent_volume_claim_v1" "disk" {
        metadata { name = "disk" }
        spec {
          access_modes = ["ReadWriteOnce"]
          resources { requests = { storage = "1Gi" } }
        }
      }
      resource "kubernetes_service_v1" "front" {
        metadata { name = "front" }
        spec {
          type = "LoadBalancer"
          port { port = 80 }
        }
      }
    expect:
      live:
        - { object: PersistentVolumeClaim/disk, has: { status: { phase: Bound } } }
  - add: { to: kubernetes_persistent_volume_claim_v1.disk.metadata, hcl: 'labels = { tier = "fast" }' }
