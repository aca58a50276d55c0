description: A custom resource deleted behind the provider's back is created again.
tags: [manifest, drift]
checks: core
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - apply: { file: ../fixtures/widget.tf }
  - delete: Widget/one
    expect: { plan: create }
  - apply: { file: ../fixtures/widget.tf }
    expect:
      live:
        - object: Widget/one
