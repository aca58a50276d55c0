description: A value that follows the clock is the configuration's own wish, in every check.
tags: [pass]
checks: [drift, import, recovery]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
        data = { at = timestamp(), planned = plantimestamp(), one = "1" }
      }
  - set: { at: kubernetes_config_map_v1.a.data.one, hcl: '"2"' }
