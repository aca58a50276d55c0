description: An empty list in a manifest applies although a webhook drops it, as Go's omitempty does.
tags: [manifest, webhook, smoke]
checks: core
links: [https://github.com/hashicorp/terraform-provider-kubernetes/issues/1719]
setup:
  - file: ../fixtures/widget-crd.yaml
steps:
  - webhook: { kind: Widget, drop_empty: /spec }
  - apply: { file: fixtures/widget-empty-list.tf }
