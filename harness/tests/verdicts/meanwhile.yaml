description: What someone does between a plan and its apply is not blamed on the provider.
tags: [pass]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "settings" {
        metadata { name = "settings" }
        data = { endpoint = "blue", other = "kept" }
      }
  - set: { at: kubernetes_config_map_v1.settings.data.endpoint, hcl: '"green"' }
    meanwhile: { patch: { object: ConfigMap/settings, merge: { data: { other: theirs } } } }
    expect:
      live: [{ object: ConfigMap/settings, has: { data: { endpoint: green, other: theirs } } }]
  - set: { at: kubernetes_config_map_v1.settings.data.endpoint, hcl: '"red"' }
    meanwhile: { delete: ConfigMap/settings }
