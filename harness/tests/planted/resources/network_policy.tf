resource "kubernetes_network_policy_v1" "it" {
  metadata {
    name = "NAME"
  }
  spec {
    policy_types = ["Ingress"] # then ["Ingress", "Egress"]
    pod_selector {
      match_labels = {
        app = "web" # then "api"
      }
    }
    ingress {
      ports {
        port     = "80"  # then "443", or none
        protocol = "UDP" # then "SCTP"
      }
      from {
        ip_block {
          cidr = "10.0.0.0/8" # then "0.0.0.0/0"
        }
      }
    }
  }
}
