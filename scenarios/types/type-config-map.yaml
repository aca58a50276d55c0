description: A create and an update of kubernetes_config_map_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../fixtures/config-map.tf }
  - add:
      to: kubernetes_config_map_v1.settings.metadata
      hcl: annotations = { "suite.example/owner" = "finance", note = "draft" }
