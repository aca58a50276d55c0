description: A replacement is tried with an unknown value although an update of the same setting came first.
tags: [fail, unknown]
checks: [unknown]
steps:
  - apply: |
      resource "kubectl_manifest" "a" {
        yaml_body = "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { one: a } }"
      }
  - set:
      at: kubectl_manifest.a.yaml_body
      hcl: '"{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { one: b } }"'
  - set:
      at: kubectl_manifest.a.yaml_body
      hcl: '"{ apiVersion: v1, kind: ConfigMap, metadata: { name: b }, data: { one: b } }"'
