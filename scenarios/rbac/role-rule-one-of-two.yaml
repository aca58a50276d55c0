description: Removing one of a role's two rules leaves only the other, and removing resource_names widens it.
tags: [removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_role_v1" "reader" {
        metadata { name = "reader" }
        rule {
          api_groups = [""]
          resources  = ["pods"]
          verbs      = ["get", "list"]
        }
        rule {
          api_groups     = [""]
          resources      = ["configmaps"]
          resource_names = ["settings"]
          verbs          = ["get"]
        }
      }
  - remove: kubernetes_role_v1.reader.rule[0]
  - remove: kubernetes_role_v1.reader.rule.resource_names
