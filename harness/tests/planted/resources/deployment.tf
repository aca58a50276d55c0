resource "kubernetes_deployment_v1" "it" {
  wait_for_rollout = false
  metadata {
    name = "NAME"
    labels = {
      team = "shop" # then "search"
    }
  }
  spec {
    replicas                  = "0"   # then "1"
    paused                    = false # then true
    min_ready_seconds         = 5     # then 7, or none
    progress_deadline_seconds = 300   # then 400
    selector {
      match_labels = { app = "web" }
    }
    template {
      metadata {
        labels = { app = "web" }
        annotations = {
          note = "first" # then "second"
        }
      }
      spec {
        hostname                = "web" # then "api"
        host_ipc                = false # then true
        share_process_namespace = true  # then false, or none
        node_selector = {
          disk = "ssd" # then "hdd"
        }
        image_pull_secrets {
          name = "registry" # then "mirror"
        }
        container {
          name        = "app"
          image       = "example.invalid/app:1" # then "example.invalid/app:2"
          args        = ["serve"]               # then ["work"], or none
          working_dir = "/srv"                  # then "/opt", or none
          stdin       = false                   # then true
          env {
            name  = "MODE" # then "STAGE"
            value = "fast" # then "safe", or none
          }
          port {
            container_port = 8080 # then 9090
          }
          resources {
            limits = {
              memory = "64Mi" # then "96Mi"
            }
          }
          readiness_probe {
            initial_delay_seconds = 0 # then 9
            http_get {
              path = "/ready" # then "/up"
              port = "8080"   # then "9090"
            }
          }
        }
      }
    }
  }
}
