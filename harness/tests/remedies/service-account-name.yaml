tags: [fail]
steps:
  - apply: { file: ../verdicts/fixtures/bare-web.tf }
  - add: { to: kubernetes_deployment_v1.web.spec.template.spec, hcl: 'service_account_name = "robot"' }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.service_account_name
