description: Removing one of two limits lifts that one.
tags: [removal, any-syntax]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec.container
      hcl: |
        resources {
          limits   = { cpu = "200m", memory = "64Mi" }
          requests = { cpu = "100m" }
        }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.container.resources.limits.memory
