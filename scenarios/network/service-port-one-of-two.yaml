description: Removing one of a Service's two ports leaves only the other.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/service.tf }
  - add:
      to: kubernetes_service_v1.web.spec
      hcl: |
        port {
          name        = "metrics"
          port        = 9090
          target_port = 9090
        }
  - remove: kubernetes_service_v1.web.spec.port[0]
