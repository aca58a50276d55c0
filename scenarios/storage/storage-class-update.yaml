description: A storage class allows expansion in place, and is replaced for new parameters, which are immutable.
tags: [update]
checks: core
steps:
  - apply: |
      resource "kubernetes_storage_class_v1" "slow" {
        metadata { name = "suite-slow" }
        storage_provisioner    = "example.invalid/none"
        allow_volume_expansion = false
        parameters             = { tier = "cold" }
      }
  - set: { at: kubernetes_storage_class_v1.slow.allow_volume_expansion, hcl: true }
    expect: { plan: update }
  - set: { at: kubernetes_storage_class_v1.slow.parameters.tier, hcl: '"warm"' }
    expect: { plan: replace }
