description: A Deployment's selector is immutable, so a new one replaces the Deployment.
tags: [update]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add: { to: kubernetes_deployment_v1.web.spec.template.metadata.labels, hcl: tier = "front" }
    expect: { plan: update }
  - add: { to: kubernetes_deployment_v1.web.spec.selector.match_labels, hcl: tier = "front" }
    expect: { plan: replace }
