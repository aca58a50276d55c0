resource "kubernetes_service_v1" "it" {
  metadata {
    name = "NAME"
    annotations = {
      owner = "shop" # then "search"
    }
  }
  spec {
    publish_not_ready_addresses = false          # then true
    session_affinity            = "None"         # then "ClientIP"
    external_ips                = ["192.0.2.10"] # then ["192.0.2.11"], or none
    selector = {
      app = "web" # then "api"
    }
    port {
      name        = "http" # then "web", or none
      port        = 80     # then 81
      target_port = "8080" # then "9090"
    }
  }
}
