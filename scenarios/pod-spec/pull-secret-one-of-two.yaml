description: Removing one of two pull secrets leaves only the other.
tags: [removal, smoke, any-syntax]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: |
        image_pull_secrets { name = "registry" }
        image_pull_secrets { name = "mirror" }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets[0]
    expect:
      plan: update
      live:
        - object: Deployment/web
          has: { spec: { template: { spec: { imagePullSecrets: [{ name: mirror }] } } } }
