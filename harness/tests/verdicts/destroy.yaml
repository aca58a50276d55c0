description: The provider fails to take its data off a map that has become immutable. `planted/` has objects that stay.
tags: [fail, destroy]
setup:
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: a, namespace: default } }
steps:
  - apply: |
      resource "kubernetes_config_map_v1_data" "a" {
        metadata { name = "a" }
        data = { one = "1" }
      }
  - patch: { object: ConfigMap/a, patch: [{ op: add, path: /immutable, value: true }] }
    expect: { plan: none }
