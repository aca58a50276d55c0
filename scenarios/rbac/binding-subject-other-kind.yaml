description: A service account that moves up when the group before it is removed stays a service account.
tags: [removal]
checks: core
steps:
  - apply: { file: fixtures/role-binding.tf }
  - add:
      to: kubernetes_role_binding_v1.readers
      hcl: |
        subject {
          kind = "ServiceAccount"
          name = "deployer"
        }
  - remove: kubernetes_role_binding_v1.readers.subject[1]
