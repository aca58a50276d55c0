description: A Deployment goes from the Recreate strategy back to rolling updates when the configuration names them.
tags: [update, any-syntax]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec
      hcl: strategy { type = "Recreate" }
  - set: { at: kubernetes_deployment_v1.web.spec.strategy.type, hcl: '"RollingUpdate"' }
