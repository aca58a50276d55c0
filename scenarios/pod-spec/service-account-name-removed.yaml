description: Removing service_account_name returns the pods to the default account.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: service_account_name = "deployer"
  - remove: kubernetes_deployment_v1.web.spec.template.spec.service_account_name
