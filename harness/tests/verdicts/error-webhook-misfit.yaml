tags: [error]
steps:
  - webhook: { kind: ConfigMap, patch: [{ op: remove, path: /spec/nothing }] }
  - apply: { file: fixtures/map.tf }
