description: A function's error is the provider's answer.
tags: [fail, applies]
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
        data = { kind = provider::kubernetes::manifest_decode("no: manifest").kind }
      }
