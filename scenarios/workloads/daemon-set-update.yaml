description: A DaemonSet takes a new image and gives up a toleration in place.
tags: [update, removal]
checks: core
steps:
  - apply: { file: ../fixtures/daemon-set.tf }
  - add:
      to: kubernetes_daemon_set_v1.agent.spec.template.spec
      hcl: |
        toleration {
          key      = "dedicated"
          operator = "Exists"
        }
  - set: { at: kubernetes_daemon_set_v1.agent.spec.template.spec.container.image, hcl: '"example.invalid/agent:2"' }
    expect: { plan: update }
  - remove: kubernetes_daemon_set_v1.agent.spec.template.spec.toleration
