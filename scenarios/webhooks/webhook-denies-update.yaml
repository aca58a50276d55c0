description: An update that a webhook denies fails with the webhook's message, and is still in the next plan.
tags: [webhook, smoke]
checks: core
steps:
  - apply: { file: ../fixtures/config-map.tf }
  - webhook: { kind: ConfigMap, operations: [UPDATE], deny: settings are frozen }
  - set: { at: kubernetes_config_map_v1.settings.data.mode, hcl: '"safe"' }
    expect:
      error: settings are frozen
      live:
        - object: ConfigMap/settings
          has: { data: { mode: fast } }
  - replan: 1
    expect: { plan: update }
