tags: [pass]
steps:
  - apply: { file: fixtures/map.tf }
  - delete: ConfigMap/a
    expect: { plan: create }
  - apply: { file: fixtures/map.tf }
  - patch: { object: ConfigMap/a, patch: [{ op: replace, path: /data/one, value: drifted }] }
    expect: { plan: update }
  - apply: { file: fixtures/map.tf }
  - webhook: { kind: ConfigMap, operations: [UPDATE, DELETE], deny: not today }
  - remove: kubernetes_config_map_v1.a.data.two
    expect: { error: not today, live: [{ object: ConfigMap/a, has: { data: { two: "2" } } }] }
