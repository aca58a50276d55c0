description: Removing the last pull secret removes it from the Deployment.
tags: [removal, smoke, any-syntax]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/2445]
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: image_pull_secrets { name = "registry" }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets
