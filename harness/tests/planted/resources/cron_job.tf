resource "kubernetes_cron_job_v1" "it" {
  metadata {
    name = "NAME"
  }
  spec {
    schedule                  = "0 0 29 2 *" # then "5 0 29 2 *"
    suspend                   = false        # then true
    concurrency_policy        = "Forbid"     # then "Replace"
    failed_jobs_history_limit = 0            # then 4
    job_template {
      metadata {}
      spec {
        backoff_limit = 2 # then 3
        template {
          metadata {}
          spec {
            container {
              name  = "task"
              image = "example.invalid/task:1" # then "example.invalid/task:2"
            }
          }
        }
      }
    }
  }
}
