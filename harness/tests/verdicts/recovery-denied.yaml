description: A change that a webhook refused is in no later plan.
tags: [fail, recovery]
checks: [recovery]
steps:
  - apply: |
      resource "kubectl_manifest" "a" {
        yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a" }, data = { one = "1" } })
      }
    waive: { recovery: The provider loses an object when the read after its create fails. }
  - webhook: { kind: ConfigMap, operations: [UPDATE], deny: frozen }
  - set: { at: kubectl_manifest.a.yaml_body.data.one, hcl: '"2"' }
    expect: { error: frozen }
