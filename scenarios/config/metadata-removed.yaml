description: Labels and annotations, with slashes in their keys or not, go when they are removed.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/config-map.tf }
  - add:
      to: kubernetes_config_map_v1.settings.metadata
      hcl: annotations = { "suite.example/owner" = "finance", note = "draft" }
  - remove: kubernetes_config_map_v1.settings.metadata.annotations["suite.example/owner"]
  - remove:
      - kubernetes_config_map_v1.settings.metadata.annotations
      - kubernetes_config_map_v1.settings.metadata.labels
