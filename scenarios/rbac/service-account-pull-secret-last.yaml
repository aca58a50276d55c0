description: Removing a service account's last pull secret removes it from the account.
tags: [removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_service_account_v1" "deployer" {
        metadata { name = "deployer" }
        image_pull_secret { name = "registry" }
      }
  - remove: kubernetes_service_account_v1.deployer.image_pull_secret
