description: The `local` provider's error is not that of the provider under test.
tags: [error]
steps:
  - apply: |
      data "local_file" "absent" { filename = "absent.txt" }
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
        data = { text = data.local_file.absent.content }
      }
