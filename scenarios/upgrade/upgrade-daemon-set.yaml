description: A DaemonSet created by 2.23.0 plans no change.
tags: [upgrade]
checks: core
requires: { provider: ">=2.23" }
steps:
  - provider: kubernetes@2.23.0
  - apply: { file: ../fixtures/daemon-set.tf }
  - provider: current
