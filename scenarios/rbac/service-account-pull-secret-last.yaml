description: Taking out a service account's last pull secret takes it off the account.
tags: [removal]
checks: core
steps:
  - apply: |
      resource "kubernetes_service_account_v1" "deployer" {
        metadata { name = "deployer" }
        image_pull_secret { name = "registry" }
      }
  - remove: kubernetes_service_account_v1.deployer.image_pull_secret
