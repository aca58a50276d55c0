description: A slip in the configuration's language is not the provider's fault.
tags: [error]
steps:
  - apply: { file: fixtures/map.tf }
  - set: { at: kubernetes_config_map_v1.a.data.one, hcl: var.missing }
