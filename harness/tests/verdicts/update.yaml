description: Version 2.24.0 does not send a change to the annotations of a job's template.
tags: [fail, update]
steps:
  - provider: kubernetes@2.24.0
  - apply: |
      resource "kubernetes_cron_job_v1" "a" {
        metadata { name = "a" }
        spec {
          schedule = "0 0 1 1 *"
          suspend  = true
          job_template {
            metadata {}
            spec {
              template {
                metadata {}
                spec {
                  container {
                    name  = "app"
                    image = "example.invalid/app:1"
                  }
                }
              }
            }
          }
        }
      }
  - add: { to: kubernetes_cron_job_v1.a.spec.job_template.metadata, hcl: 'annotations = { a = "b" }' }
