description: A custom resource takes new fields, gives up one list item of two, and then the fields.
tags: [manifest, add, removal]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: ../fixtures/widget.tf }
  - add: { to: kubernetes_manifest.widget.manifest.spec, hcl: 'colour = "red", zones = ["east", "west"]' }
  - remove: kubernetes_manifest.widget.manifest.spec.zones[0]
  - remove:
      - kubernetes_manifest.widget.manifest.spec.zones
      - kubernetes_manifest.widget.manifest.spec.colour
