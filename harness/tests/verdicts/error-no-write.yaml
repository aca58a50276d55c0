description: A create that the proxy never saw cannot be judged.
tags: [error]
steps:
  - apply: |
      resource "kubectl_server_version" "a" {}
