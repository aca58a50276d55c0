tags: [fail, applies]
steps:
  - apply: { file: fixtures/web.tf }
  - set: { at: "kubernetes_deployment_v1.web.spec.template.metadata.labels.app", hcl: '"other"' }
  - replan: 1
