description: A create and an update of kubernetes_network_policy_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../network/fixtures/network-policy.tf }
  - remove: kubernetes_network_policy_v1.web.spec.ingress
