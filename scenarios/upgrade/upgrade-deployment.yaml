description: A Deployment and a config map created by 2.23.0 plan no change, and then update in place.
tags: [upgrade]
checks: core
requires: { provider: ">=2.23" }
steps:
  - provider: kubernetes@2.23.0
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      hcl: { file: ../fixtures/config-map.tf }
  - provider: current
  - set: { at: kubernetes_deployment_v1.web.spec.template.spec.container.image, hcl: '"example.invalid/app:2"' }
    expect: { plan: update }
