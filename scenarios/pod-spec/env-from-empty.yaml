description: An empty env_from block, as a dynamic block can leave, does not crash the provider.
tags: [add, smoke]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/850]
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec.container
      hcl: env_from {}
    waive:
      applies: the block names no source, so refusing it with an error is right
