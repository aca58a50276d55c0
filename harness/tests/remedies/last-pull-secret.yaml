tags: [fail, any-syntax]
steps:
  - apply: { file: ../verdicts/fixtures/web.tf }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets
