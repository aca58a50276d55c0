description: A create and an update of kubernetes_role_v1 pass every check.
tags: [types]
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
