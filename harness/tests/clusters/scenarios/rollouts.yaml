description: Each kind of workload, with the provider's default of waiting for it.
steps:
  - apply: { file: fixtures/workloads.tf }
    expect:
      live:
        - { object: Deployment/deployment, has: { status: { readyReplicas: 2 } } }
        - { object: StatefulSet/stateful, has: { status: { readyReplicas: 2 } } }
        - { object: DaemonSet/daemon, has: { status: { numberReady: 1 } } }
        - { object: Job/job, has: { status: { succeeded: 1 } } }
        - { object: Pod/pod, has: { status: { phase: Running } } }
  - set: { at: kubernetes_deployment_v1.it.spec.template.spec.container.image, hcl: '"example.invalid/app:2"' }
    expect:
      live:
        - { object: Deployment/deployment, has: { status: { observedGeneration: 2, replicas: 2, updatedReplicas: 2 } } }
