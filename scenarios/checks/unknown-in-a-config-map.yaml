description: A changed value of a ConfigMap may be unknown at plan.
tags: [unknown]
checks: [core, unknown]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "settings" {
        metadata { name = "settings" }
        data = { endpoint = "blue.example" }
      }
  - set: { at: kubernetes_config_map_v1.settings.data.endpoint, hcl: '"green.example"' }
