# Values that a convention of Kubernetes singles out. Each gets a case of its own. Enums, defaults and bounds come from
# OpenAPI. docs/sweep.md describes the keys.

# By the `format` of an OpenAPI schema, or the name of an OpenAPI type.
particular:
  # The API server writes these back in another form, but for the first.
  Quantity: [500m, "0.5", 1024Mi]
  IntOrString: &int-or-string [5%, 50%, 100%, http]
  int-or-string: *int-or-string
  number: &fractions [0.5, 0.1]
  double: *fractions
  duration: [90s, 1h0m0s]
  date-time: ["2030-01-01T01:00:00+01:00"]

# By the same keys, values that a comparison which rounds or converts takes for the same.
nearly_equal:
  Quantity: [1100m, 1200m, 1G, 1Gi]
  IntOrString: [5, 5%, 50%]

fields:
  # Clients often take what is under kubernetes.io for the cluster's own.
  - at: labels|annotations|node_selector|match_labels
    particular: [{ app.kubernetes.io/name: a }, { sweep.kubernetes.io/a: a }, { sweep.invalid/a: "" }]
  - at: toleration.key
    particular:
      - node.kubernetes.io/not-ready
      - node.kubernetes.io/unreachable
      - node.kubernetes.io/unschedulable
      - node-role.kubernetes.io/control-plane
  - { at: topology_key|match_expressions.key, particular: [kubernetes.io/hostname] }
  # A slash and a tilde have to be escaped in a JSON patch, and text that looks like another type has to stay text.
  - { at: kubernetes_*.data, particular: [{ a.b: "" }, { one: "1e3" }, { one: "true" }, { one: "é\n~/\n" }] }
  # The controller that aggregates roles would take in the cluster's own.
  - { at: cluster_role_selectors.**, particular: [], ordinary_only: true }
  # With a large number, a controller would make pods without end, or a pod would never go.
  - { at: "*replicas|parallelism|completions|termination_grace_period_seconds", ordinary_only: true }
  # A signer issues only some combinations, and the provider waits for the certificate.
  - { at: kubernetes_certificate_signing_request*.**, ordinary_only: true }
  # These take any text, and in a file's text a space or a line end counts.
  - { at: kubernetes_*.data|parameters, nearly_equal: &any-text ["a{n}", "a{n}0", "A{n}0", "A{n}0\n", " A{n}0\n"] }
  - { at: annotations, nearly_equal: *any-text }
  - { at: spec.schedule, nearly_equal: [0 0 29 2 *, 0 0 29 FEB *, "0 0 29 2 ?"] }
