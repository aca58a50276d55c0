tags: [fail, removal]
setup:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: web, annotations: { x.kubernetes.io/maker: someone } }
    spec:
      replicas: 0
      selector: { matchLabels: { app: web } }
      template:
        metadata: { labels: { app: web } }
        spec:
          automountServiceAccountToken: true
          enableServiceLinks: true
          imagePullSecrets: [{ name: registry }]
          containers: [{ name: app, image: "example.invalid/app:1" }]
steps:
  - import: { to: kubernetes_deployment_v1.web, id: default/web, hcl: { file: fixtures/web.tf } }
    waive: { zero-diff: wait_for_rollout is not on the object }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets
