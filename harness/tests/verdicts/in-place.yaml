description: The API server lets a role binding's subjects change.
tags: [fail, in-place]
steps:
  - apply: |
      resource "kubectl_manifest" "a" {
        force_new = true
        yaml_body = yamlencode({
          apiVersion = "rbac.authorization.k8s.io/v1"
          kind       = "RoleBinding"
          metadata   = { name = "a", namespace = "default" }
          roleRef    = { apiGroup = "rbac.authorization.k8s.io", kind = "ClusterRole", name = "view" }
          subjects   = [{ kind = "ServiceAccount", name = "one", namespace = "default" }]
        })
      }
  - set: { at: "kubectl_manifest.a.yaml_body.subjects[0].name", hcl: '"two"' }
