description: A create and an update of kubernetes_cron_job_v1 pass every check.
tags: [types]
steps:
  - apply: { file: ../workloads/fixtures/cron-job.tf }
  - add:
      to: kubernetes_cron_job_v1.report.spec.job_template.metadata
      hcl: annotations = { "suite.example/owner" = "finance" }
