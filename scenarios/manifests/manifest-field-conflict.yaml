description: A field that another manager took is not overwritten until force_conflicts says so.
tags: [manifest, drift]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: ../fixtures/widget.tf }
  - patch: { object: Widget/one, merge: { spec: { size: large } } }
    expect: { plan: update }
  - apply: { file: ../fixtures/widget.tf }
    expect: { error: field manager conflict }
  - add: { to: kubernetes_manifest.widget, hcl: 'field_manager { force_conflicts = true }' }
    expect:
      live:
        - object: Widget/one
          has: { spec: { size: small } }
