description: Generated names, allocated addresses, random values and ignored changes are no difference.
tags: [pass]
steps:
  - apply: |
      resource "terraform_data" "random" {
        input = uuid()
        lifecycle { ignore_changes = [input] }
      }
      resource "kubernetes_config_map_v1" "a" {
        count = 2
        metadata { generate_name = "a-" }
        data = { index = count.index, random = terraform_data.random.output }
      }
      resource "kubernetes_service_v1" "a" {
        metadata {
          name   = "a"
          labels = { map = kubernetes_config_map_v1.a[0].metadata[0].name }
        }
        spec {
          type     = "NodePort"
          selector = { app = "a" }
          port { port = 80 }
        }
        lifecycle { ignore_changes = [spec[0].selector] }
      }
  - set: { at: kubernetes_service_v1.a.spec.selector.app, hcl: '"b"' }
    expect: { plan: none }
