description: A label that the provider is told to ignore gives no plan, and an annotation with the same key does.
tags: [drift]
checks: core
requires:
  provider: ">=2.12"
steps:
  - apply: |
      provider "kubernetes" {
        ignore_labels = ["^theirs$"]
      }
      resource "kubernetes_config_map_v1" "settings" {
        metadata {
          name        = "settings"
          labels      = { ours = "1" }
          annotations = { ours = "1" }
        }
      }
  - patch: { object: ConfigMap/settings, merge: { metadata: { labels: { theirs: "1" } } } }
    expect: { plan: none }
  - patch: { object: ConfigMap/settings, merge: { metadata: { annotations: { theirs: "1" } } } }
    expect: { plan: update }
