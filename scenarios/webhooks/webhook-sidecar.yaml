description: A typed resource plans to remove a container that a webhook injected, since it owns the whole list.
tags: [webhook]
checks: core
steps:
  - webhook:
      kind: Deployment
      operations: [CREATE]
      patch:
        - op: add
          path: /spec/template/spec/containers/-
          value: { name: proxy, image: example.invalid/proxy:1 }
  - apply: { file: ../fixtures/deployment.tf }
    waive:
      zero-diff: a container that is not in the configuration is drift, and ignore_changes is the way to accept it
  - replan: 1
    expect: { plan: update }
  - add:
      to: kubernetes_deployment_v1.web
      hcl: lifecycle { ignore_changes = [spec[0].template[0].spec[0].container] }
    expect:
      plan: none
      live:
        - object: Deployment/web
          has: { spec: { template: { spec: { containers: [{ name: app }, { name: proxy }] } } } }
