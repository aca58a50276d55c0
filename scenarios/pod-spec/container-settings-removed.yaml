description: A container's last port, its probe, its command and its arguments all go when they are removed.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec.container
      hcl: |
        command = ["serve"]
        args    = ["--verbose"]
        port { container_port = 8080 }
        readiness_probe {
          tcp_socket { port = 8080 }
        }
  - remove:
      - kubernetes_deployment_v1.web.spec.template.spec.container.command
      - kubernetes_deployment_v1.web.spec.template.spec.container.args
      - kubernetes_deployment_v1.web.spec.template.spec.container.port
      - kubernetes_deployment_v1.web.spec.template.spec.container.readiness_probe
