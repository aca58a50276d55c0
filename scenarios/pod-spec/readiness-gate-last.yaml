description: Removing the last readiness gate removes it from the Deployment.
tags: [removal, any-syntax]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: readiness_gate { condition_type = "suite.example/attached" }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.readiness_gate
