description: A create and an update of kubectl_manifest pass every check.
tags: [types, kubectl]
steps:
  - apply: { file: ../kubectl/fixtures/config-map.tf }
  - remove: kubectl_manifest.settings.yaml_body.data.level
