description: A secret and a config map in a projected sources block each settle after one apply.
tags: [add, replan]
checks: core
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
            }
            sources {
              config_map { name = "settings" }
            }
          }
        }
