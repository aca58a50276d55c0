format: 1
scenarios:
  aggregation-removed:
    - provider: kubernetes
      versions: ">=3.1"
      reason: The provider sends an empty rule, which the API server refuses.
      findings:
        - invariant: applies
