description: A create and an update of kubernetes_manifest pass every check.
tags: [types, manifest]
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: ../fixtures/widget.tf }
  - add:
      to: kubernetes_manifest.widget.manifest.spec
      hcl: colour = "red", zones = ["east", "west"]
