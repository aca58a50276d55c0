description: A namespace selector whose labels are removed stays as an empty one, which selects every namespace.
tags: [removal]
checks: core
steps:
  - apply: { file: fixtures/network-policy.tf }
  - remove: kubernetes_network_policy_v1.web.spec.ingress.from.namespace_selector.match_labels
    expect:
      live:
        - object: NetworkPolicy/web
          has: { spec: { ingress: [{ from: [{ namespaceSelector: {} }] }] } }
          lacks: [/spec/ingress/0/from/0/namespaceSelector/matchLabels]
