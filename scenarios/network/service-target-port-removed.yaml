description: Removing target_port sends traffic to the port's own number, as on a new Service.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/service.tf }
  - remove: kubernetes_service_v1.web.spec.port.target_port
