description: A custom resource created by 2.23.0 plans no change, and then updates in place.
tags: [manifest, upgrade]
checks: core
requires: { provider: ">=2.23" }
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - provider: kubernetes@2.23.0
  - apply: { file: ../fixtures/widget.tf }
  - provider: current
  - set: { at: kubernetes_manifest.widget.manifest.spec.size, hcl: '"large"' }
    expect: { plan: update }
