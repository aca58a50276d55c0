description: An imported immutable Secret with binary data stays.
tags: [import]
checks: [core, import]
steps:
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        immutable   = true
        binary_data = { key = "AAECAwQF" }
      }
