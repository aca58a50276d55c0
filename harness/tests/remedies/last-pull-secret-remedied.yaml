tags: [pass, any-syntax]
steps:
  - apply: { file: ../verdicts/fixtures/web.tf }
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets.name, hcl: '"none"' }
