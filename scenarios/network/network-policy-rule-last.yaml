description: Removing a network policy's last ingress rule closes the pods to all traffic.
tags: [removal]
checks: core
steps:
  - apply: { file: fixtures/network-policy.tf }
  - remove: kubernetes_network_policy_v1.web.spec.ingress
    expect:
      live:
        - object: NetworkPolicy/web
          lacks: [/spec/ingress]
