tags: [error]
steps:
  - webhook: { kind: ConfigMop, deny: never }
  - apply: { file: fixtures/map.tf }
