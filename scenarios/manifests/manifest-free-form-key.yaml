description: A key added below a property with no schema reaches the object.
tags: [manifest, add]
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: fixtures/widget-options.tf }
  - add: { to: kubernetes_manifest.widget.manifest.spec.options, hcl: font = "mono" }
    waive:
      in-place: a new key changes the value's type, and the provider replaces the object for that by design
