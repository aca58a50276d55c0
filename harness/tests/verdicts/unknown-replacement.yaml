description: A new name replaces the object, also if it is unknown at plan.
tags: [fail, unknown]
checks: [unknown]
steps:
  - apply: |
      resource "kubectl_manifest" "a" {
        yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a" } })
      }
  - set: { at: kubectl_manifest.a.yaml_body.metadata.name, hcl: '"b"' }
