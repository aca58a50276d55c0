description: An edit to a kubectl_manifest's object shows in the plan and is undone, and a deleted object is planned anew.
tags: [kubectl, drift]
checks: core
steps:
  - apply: { file: fixtures/config-map.tf }
  - patch: { object: ConfigMap/settings, merge: { data: { mode: slow } } }
    expect: { plan: update }
  - apply: { file: fixtures/config-map.tf }
    expect:
      live:
        - object: ConfigMap/settings
          has: { data: { mode: fast } }
  - delete: ConfigMap/settings
    expect: { plan: create }
