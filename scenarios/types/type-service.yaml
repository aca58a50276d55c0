description: A create and an update of kubernetes_service_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../fixtures/service.tf }
  - set: { at: kubernetes_service_v1.web.spec.port.target_port, hcl: '8081' }
