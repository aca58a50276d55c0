description: A create and an update of kubernetes_stateful_set_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../workloads/fixtures/stateful-set.tf }
  - set: { at: kubernetes_stateful_set_v1.db.spec.template.spec.container.image, hcl: '"example.invalid/db:2"' }
