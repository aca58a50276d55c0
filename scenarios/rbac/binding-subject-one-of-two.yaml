description: Removing one of a binding's two subjects leaves only the other, and a new role, which is immutable, replaces it.
tags: [removal, update]
checks: core
steps:
  - apply: { file: fixtures/role-binding.tf }
  - remove: kubernetes_role_binding_v1.readers.subject[0]
    expect: { plan: update }
  - set: { at: kubernetes_role_binding_v1.readers.role_ref.name, hcl: '"writer"' }
    expect: { plan: replace }
