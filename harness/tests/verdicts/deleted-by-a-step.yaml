description: The right plan after a delete is to create the object again.
tags: [pass]
steps:
  - apply: { file: fixtures/map.tf }
  - delete: ConfigMap/a
