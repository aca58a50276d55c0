description: A diff that lasts is told once.
tags: [fail, zero-diff]
steps:
  - apply: { file: fixtures/map.tf }
  - patch: { object: ConfigMap/a, merge: { data: { one: drifted } } }
  - replan: 2
