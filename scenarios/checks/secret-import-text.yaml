description: An imported immutable Secret with text stays.
tags: [import]
checks: [core, import]
steps:
  - apply: |
      resource "kubernetes_secret_v1" "login" {
        metadata { name = "login" }
        immutable = true
        data      = { key = "some text" }
      }
