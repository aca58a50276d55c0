description: A value below a property with no schema changes in place.
tags: [manifest, update]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/pull/2437]
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: fixtures/widget-options.tf }
  - set: { at: kubernetes_manifest.widget.manifest.spec.options.theme, hcl: '"light"' }
