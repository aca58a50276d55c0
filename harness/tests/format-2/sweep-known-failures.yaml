# Findings that tfconform expects. `--bless` updates this file, and keeps its comments and reasons.
format: 2
checks: [faithful, drift, import, neighbours, recovery]
sweep_cases: ["edits", "empty", "manifest", "omitted", "order", "requests", "retarget", "unusable", "values", "write-only", "zero"]
scenarios:
  kubernetes_cluster_role_v1.aggregation_rule.update-fails:
    - provider: kubernetes
      versions: "3.1.0"
      reason: "Failed to update ClusterRole: ClusterRole.rbac.authorization.k8s.io \"subject\" is invalid: aggregationRule.clusterRoleSelectors: Required value: at least one clusterRoleSelector required if aggregationRule is non-nil"
      findings:
        - invariant: applies
          resource: kubernetes_cluster_role_v1.subject
          error: "Failed to update ClusterRole: ClusterRole.rbac.authorization.k8s.io \"subject\" is invalid: aggregationRule.clusterRoleSelectors: Required value: at least one clusterRoleSelector required if aggregationRule is non-nil"
  kubernetes_cluster_role_v1.rule.not-removed:
    - provider: kubernetes
      versions: "3.1.0"
      reason: rules on ClusterRole/subject is not as on a fresh create
      findings:
        - invariant: removal
          resource: kubernetes_cluster_role_v1.subject
          path: /rules
  kubernetes_secret_v1.binary_data.import:
    - provider: kubernetes
      versions: "3.1.0"
      reason: the plan after an import would update kubernetes_secret_v1.subject, for binary_data.one
      findings:
        - invariant: import
          resource: kubernetes_secret_v1.subject
          path: /data/one
  kubernetes_secret_v1.binary_data.recovery:
    - provider: kubernetes
      versions: "3.1.0"
      reason: after a failed update, the next apply does not put data right on Secret/default/subject
      findings:
        - invariant: recovery
          resource: kubernetes_secret_v1.subject
          path: /data
        - invariant: recovery
          resource: kubernetes_secret_v1.subject
          path: /data/two
  kubernetes_secret_v1.data.not-removed:
    - provider: kubernetes
      versions: "3.1.0"
      reason: data is still on Secret/default/subject
      findings:
        - invariant: removal
          resource: kubernetes_secret_v1.subject
          path: /data
  kubernetes_secret_v1.metadata.annotations.neighbours:
    - provider: kubernetes
      versions: "3.1.0"
      reason: an update takes the annotation neighbour.kubernetes.io/tfconform off Secret/default/subject
      findings:
        - invariant: neighbours
          resource: kubernetes_secret_v1.subject
          path: /metadata/annotations/neighbour.kubernetes.io~1tfconform
