description: A create and an update of kubernetes_role_binding_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../rbac/fixtures/role-binding.tf }
  - remove: kubernetes_role_binding_v1.readers.subject[0]
