description: What a webhook and a controller wrote does not hide a leftover.
tags: [fail, removal]
steps:
  - apply: { file: fixtures/web.tf }
  - webhook: { kind: Deployment, operations: [CREATE], merge: { metadata: { annotations: { x.kubernetes.io/seen: "1" } } } }
  - patch: { object: Deployment/web, merge: { metadata: { finalizers: [test.example/hold] } } }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets
