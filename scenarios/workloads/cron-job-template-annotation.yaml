description: An annotation added to a CronJob's job template reaches the template.
tags: [add]
checks: core
steps:
  - apply: { file: fixtures/cron-job.tf }
  - add:
      to: kubernetes_cron_job_v1.report.spec.job_template.metadata
      hcl: annotations = { "suite.example/owner" = "finance" }
