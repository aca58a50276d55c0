description: An annotation that a webhook adds causes no diff when the provider's ignore_annotations matches it.
tags: [webhook]
checks: core
steps:
  - webhook:
      kind: ConfigMap
      merge: { metadata: { annotations: { suite.example/scanned: "true" } } }
  - apply: |
      provider "kubernetes" {
        ignore_annotations = ["^suite\\.example/"]
      }

      resource "kubernetes_config_map_v1" "settings" {
        metadata { name = "settings" }
        data = { mode = "fast" }
      }
    expect:
      live:
        - object: ConfigMap/settings
          has: { metadata: { annotations: { suite.example/scanned: "true" } } }
