description: Variables can be removed one by one, down to the last.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec.container
      hcl: |
        env {
          name  = "MODE"
          value = "fast"
        }
        env {
          name = "POD"
          value_from {
            field_ref { field_path = "metadata.name" }
          }
        }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.container.env[0]
  - remove: kubernetes_deployment_v1.web.spec.template.spec.container.env
