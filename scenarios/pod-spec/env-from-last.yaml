description: Removing the last env_from block removes it from the container.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec.container
      hcl: |
        env_from {
          config_map_ref { name = "settings" }
        }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.container.env_from
