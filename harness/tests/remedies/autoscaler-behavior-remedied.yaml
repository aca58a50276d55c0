tags: [pass]
steps:
  - apply: { file: fixtures/autoscaler.tf }
  - set: { at: kubernetes_horizontal_pod_autoscaler_v2.a.spec.behavior.scale_down.stabilization_window_seconds, hcl: '300' }
