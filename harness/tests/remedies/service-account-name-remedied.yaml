tags: [pass]
steps:
  - apply: { file: ../verdicts/fixtures/bare-web.tf }
  - add: { to: kubernetes_deployment_v1.web.spec.template.spec, hcl: 'service_account_name = "robot"' }
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.service_account_name, hcl: '"default"' }
