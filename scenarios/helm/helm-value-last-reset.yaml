description: With reset_values, removing a release's last value returns it to the chart's default.
tags: [helm, removal, any-syntax]
checks: core
requires: { provider: ">=2.17" }
files: [fixtures/chart]
steps:
  - apply: { file: fixtures/release.tf }
  - add: { to: helm_release.greeter, hcl: reset_values = true }
  - remove: helm_release.greeter.set
