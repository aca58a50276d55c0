description: A CronJob takes a new schedule in place.
tags: [update]
checks: core
steps:
  - apply: { file: fixtures/cron-job.tf }
  - set: { at: kubernetes_cron_job_v1.report.spec.schedule, hcl: '"30 5 * * 1"' }
    expect: { plan: update }
