description: An attribute that holds a Secret's data is not marked by its schema.
tags: [fail, sensitive]
checks: [sensitive]
setup: [{ apiVersion: v1, kind: Secret, metadata: { name: a } }]
steps:
  - apply: |
      resource "kubernetes_secret_v1_data" "a" {
        metadata { name = "a" }
        data = { word = "made-up-word" }
      }
