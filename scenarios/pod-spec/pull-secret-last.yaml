description: Taking out the last pull secret takes it off the Deployment.
tags: [removal, smoke]
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: image_pull_secrets { name = "registry" }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets
