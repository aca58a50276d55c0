description: A CronJob that an earlier provider made plans no change.
tags: [upgrade]
checks: core
steps:
  - apply: { file: ../workloads/fixtures/cron-job.tf }
