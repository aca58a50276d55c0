description: A DaemonSet that an earlier provider made plans no change. 2.25.1 replaces that of 2.24.0.
tags: [upgrade]
checks: core
steps:
  - apply: { file: ../fixtures/daemon-set.tf }
