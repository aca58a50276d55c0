description: A config map's keys can be added, changed and removed, down to the last.
tags: [add, update, removal, smoke]
checks: core
steps:
  - apply: { file: ../fixtures/config-map.tf }
  - add: { to: kubernetes_config_map_v1.settings.data, hcl: '"app.conf" = "port: 80\n"' }
  - set: { at: kubernetes_config_map_v1.settings.data.mode, hcl: '"safe"' }
  - remove: kubernetes_config_map_v1.settings.data.level
  - remove: kubernetes_config_map_v1.settings.data
