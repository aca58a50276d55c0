description: The kubectl provider applies over what is there, and would then destroy it.
steps:
  - apply: |
      resource "kubectl_manifest" "it" {
        yaml_body = yamlencode({
          apiVersion = "v1"
          kind       = "ConfigMap"
          metadata   = { name = "theirs", namespace = "default" }
          data       = { owner = "the scenario" }
        })
      }
