description: A create and an update of kubernetes_ingress_v1 pass every check.
tags: [types]
steps:
  - apply: |
      resource "kubernetes_ingress_v1" "site" {
        metadata { name = "site" }
        spec {
          ingress_class_name = "suite-none"
          default_backend {
            service {
              name = "web"
              port { number = 80 }
            }
          }
          rule { host = "a.suite.example" }
          rule { host = "b.suite.example" }
          tls {
            hosts       = ["b.suite.example"]
            secret_name = "site-tls"
          }
        }
      }
  - remove: kubernetes_ingress_v1.site.spec.rule[0]
