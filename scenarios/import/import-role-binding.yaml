description: An imported role binding plans no change.
tags: [import]
checks: core
setup:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: { name: readers }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader }
    subjects: [{ kind: ServiceAccount, name: deployer, namespace: default }]
steps:
  - import:
      to: kubernetes_role_binding_v1.readers
      id: default/readers
      hcl: |
        resource "kubernetes_role_binding_v1" "readers" {
          metadata { name = "readers" }
          role_ref {
            api_group = "rbac.authorization.k8s.io"
            kind      = "Role"
            name      = "reader"
          }
          subject {
            kind = "ServiceAccount"
            name = "deployer"
          }
        }
