tags: [fail]
checks: [neighbours]
steps:
  - apply: |
      resource "kubectl_manifest" "a" {
        force_new = true
        wait      = false
        yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a" }, data = { one = "1" } })
      }
  - set: { at: kubectl_manifest.a.yaml_body.data.one, hcl: '"2"' }
