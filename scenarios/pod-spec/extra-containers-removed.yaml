description: Removing a second container and the last init container leaves only the first container.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: |
        container {
          name  = "logs"
          image = "example.invalid/logs:1"
        }
        init_container {
          name  = "migrate"
          image = "example.invalid/migrate:1"
        }
  - remove:
      - kubernetes_deployment_v1.web.spec.template.spec.container[1]
      - kubernetes_deployment_v1.web.spec.template.spec.init_container
