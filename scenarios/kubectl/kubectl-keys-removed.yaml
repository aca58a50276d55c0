description: Keys removed from a kubectl_manifest go from the object, one of two and then the last.
tags: [kubectl, removal]
checks: core
steps:
  - apply: { file: fixtures/config-map.tf }
  - remove: kubectl_manifest.settings.yaml_body.data.level
  - remove: kubectl_manifest.settings.yaml_body.data
