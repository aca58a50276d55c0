description: An imported config map plans no change, and then gives up a key in place.
tags: [import, removal, smoke]
checks: core
setup:
  - apiVersion: v1
    kind: ConfigMap
    metadata: { name: settings, labels: { team: blue } }
    data: { mode: fast, level: "3" }
steps:
  - import:
      to: kubernetes_config_map_v1.settings
      id: default/settings
      hcl: { file: ../fixtures/config-map.tf }
  - remove: kubernetes_config_map_v1.settings.data.level
