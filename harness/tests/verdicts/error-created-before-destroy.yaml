description: Two objects cannot have one name, which is the configuration's mistake.
tags: [error]
steps:
  - apply: |
      resource "kubernetes_secret_v1" "a" {
        metadata { name = "a" }
        type = "example.com/one"
        lifecycle { create_before_destroy = true }
      }
  - set: { at: kubernetes_secret_v1.a.type, hcl: '"example.com/two"' }
