description: A create and an update of kubernetes_deployment_v1 pass every check.
tags: [types, any-syntax]
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec.container
      hcl: |
        resources {
          limits   = { cpu = "200m" }
          requests = { cpu = "100m" }
        }
