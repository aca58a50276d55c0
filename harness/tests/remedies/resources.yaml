tags: [fail, any-syntax]
steps:
  - apply: { file: ../verdicts/fixtures/bare-web.tf }
  - add: { to: kubernetes_deployment_v1.web.spec.template.spec.container, hcl: 'resources { requests = { cpu = "100m" } }' }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.container.resources
