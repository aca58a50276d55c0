description: A create and an update of kubernetes_service_account_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_service_account_v1" "deployer" {
        metadata { name = "deployer" }
        image_pull_secret { name = "registry" }
      }
  - remove: kubernetes_service_account_v1.deployer.image_pull_secret
