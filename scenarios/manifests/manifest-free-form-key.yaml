description: A key added below a property with no schema reaches the object in place.
tags: [manifest, add]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: fixtures/widget-options.tf }
  - add: { to: kubernetes_manifest.widget.manifest.spec.options, hcl: font = "mono" }
