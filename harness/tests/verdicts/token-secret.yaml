description: A controller deletes a token whose account is changed to one that does not exist.
tags: [pass]
checks: [drift]
steps:
  - apply: |
      resource "kubernetes_service_account_v1" "robot" {
        metadata { name = "robot" }
      }
      resource "kubernetes_secret_v1" "robot" {
        type = "kubernetes.io/service-account-token"
        metadata {
          name        = "robot"
          annotations = { "kubernetes.io/service-account.name" = kubernetes_service_account_v1.robot.metadata[0].name }
        }
      }
