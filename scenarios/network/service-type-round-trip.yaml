description: A Service becomes a NodePort and a ClusterIP again in place.
tags: [update, removal]
checks: core
steps:
  - apply: { file: ../fixtures/service.tf }
  - add: { to: kubernetes_service_v1.web.spec, hcl: type = "NodePort" }
    expect: { plan: update }
  - remove: kubernetes_service_v1.web.spec.type
    expect: { plan: update }
