description: Removing a release's last value returns it to the chart's default.
tags: [helm, removal, any-syntax]
checks: core
links: [https://github.com/hashicorp/terraform-provider-helm/issues/1624]
requires: { provider: ">=2.17" }
files: [fixtures/chart]
steps:
  - apply: { file: fixtures/release.tf }
  - remove: helm_release.greeter.set
