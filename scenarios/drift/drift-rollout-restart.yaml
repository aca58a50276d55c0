description: The annotation that kubectl rollout restart puts on a pod template is accepted through ignore_changes.
tags: [drift]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web
      hcl: lifecycle { ignore_changes = [spec[0].template[0].metadata[0].annotations] }
  - patch:
      object: Deployment/web
      merge:
        spec: { template: { metadata: { annotations: { kubectl.kubernetes.io/restartedAt: "2025-01-01T00:00:00Z" } } } }
