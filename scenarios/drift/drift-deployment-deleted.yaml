description: A Deployment deleted behind the provider's back is created again.
tags: [drift]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - delete: Deployment/web
    expect: { plan: create }
  - apply: { file: ../fixtures/deployment.tf }
    expect:
      live:
        - object: Deployment/web
