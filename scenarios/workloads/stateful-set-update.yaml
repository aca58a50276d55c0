description: A StatefulSet takes a variable and gives it up in place, and is replaced for a new service name, which is immutable.
tags: [update, removal]
checks: core
steps:
  - apply: { file: fixtures/stateful-set.tf }
  - add:
      to: kubernetes_stateful_set_v1.db.spec.template.spec.container
      hcl: |
        env {
          name  = "MODE"
          value = "primary"
        }
  - remove: kubernetes_stateful_set_v1.db.spec.template.spec.container.env
  - set: { at: kubernetes_stateful_set_v1.db.spec.service_name, hcl: '"db-headless"' }
    expect: { plan: replace }
