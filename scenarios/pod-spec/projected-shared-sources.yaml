description: A secret and a config map in one projected sources block settle after one apply.
tags: [add, replan]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/2339]
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: |
        volume {
          name = "bundle"
          projected {
            sources {
              secret { name = "keys" }
              config_map { name = "settings" }
            }
          }
        }
