description: With reset_values, taking out a release's last value returns it to the chart's default.
tags: [helm, removal]
checks: core
requires: { provider: ">=3" }
files: [fixtures/chart]
steps:
  - apply: { file: fixtures/release.tf }
  - add: { to: helm_release.greeter, hcl: reset_values = true }
  - remove: helm_release.greeter.set
