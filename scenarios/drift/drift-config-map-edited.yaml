description: A key changed and a key added behind the provider's back show in the plan, and an apply undoes both.
tags: [drift, smoke]
checks: core
steps:
  - apply: { file: ../fixtures/config-map.tf }
  - patch: { object: ConfigMap/settings, merge: { data: { mode: slow, extra: "1" } } }
    expect: { plan: update }
  - apply: { file: ../fixtures/config-map.tf }
    expect:
      live:
        - object: ConfigMap/settings
          has: { data: { mode: fast } }
          lacks: [/data/extra]
