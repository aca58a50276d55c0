description: Removing a Deployment's strategy returns it to rolling updates.
tags: [removal, any-syntax]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec
      hcl: strategy { type = "Recreate" }
  - remove: kubernetes_deployment_v1.web.spec.strategy
