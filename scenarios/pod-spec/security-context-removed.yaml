description: Removing the pod's security context leaves the API server's default.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: security_context { run_as_user = 1000 }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.security_context
