description: A new service_account_name moves the pods to that account.
tags: [update]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: service_account_name = "deployer"
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.service_account_name, hcl: '"default"' }
