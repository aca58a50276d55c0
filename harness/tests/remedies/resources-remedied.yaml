tags: [pass, any-syntax]
steps:
  - apply: { file: ../verdicts/fixtures/bare-web.tf }
  - add: { to: kubernetes_deployment_v1.web.spec.template.spec.container, hcl: 'resources { requests = { cpu = "100m" } }' }
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.container.resources.requests, hcl: '{}' }
