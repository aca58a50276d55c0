description: No plan prints a sensitive value of a ConfigMap.
tags: [sensitive]
checks: [core, sensitive]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "settings" {
        metadata { name = "settings" }
        data = { endpoint = sensitive("postgres://made-up-login@db.example") }
      }
