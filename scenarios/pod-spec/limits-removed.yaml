description: Removing a container's limits lifts them, and its requests stay.
tags: [removal, any-syntax]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/1568]
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec.container
      hcl: |
        resources {
          limits   = { cpu = "200m" }
          requests = { cpu = "100m" }
        }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.container.resources.limits
