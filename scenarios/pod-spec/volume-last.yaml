description: Removing the last volume removes it from the Deployment.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: |
        volume {
          name = "scratch"
          empty_dir {}
        }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.volume
