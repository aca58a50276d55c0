format: 4
checks: []
suite: ["scenarios"]
scenarios:
  aggregation-removed:
    - provider: kubernetes
      versions: ">=3.1"
      reason: The provider sends an empty rule, which the API server refuses.
      findings:
        - invariant: applies
          resource: kubernetes_cluster_role_v1.viewer
          kind: error
          error: "Failed to update ClusterRole: ClusterRole.rbac.authorization.k8s.io \"viewer\" is invalid: aggregationRule.clusterRoleSelectors: Required value: at least one clusterRoleSelector required if aggregationRule is non-nil"
