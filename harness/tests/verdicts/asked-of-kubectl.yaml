description: One object is to stay, and one is to be replaced at each change.
tags: [pass]
steps:
  - apply: |
      locals { value = "1" }
      resource "kubectl_manifest" "stays" {
        apply_only = true
        yaml_body  = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "stays", namespace = "default" } })
      }
      resource "kubectl_manifest" "anew" {
        force_new = true
        yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "anew", namespace = "default" }, data = { a = local.value } })
      }
  - set: { at: locals.value, hcl: '"2"' }
