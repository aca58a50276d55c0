tags: [fail]
steps:
  - apply: { file: fixtures/autoscaler.tf }
  - remove: kubernetes_horizontal_pod_autoscaler_v2.a.spec.behavior
