description: The data source gives each topology term of a StorageClass.
tags: [data-source]
checks: [core, data-source]
setup:
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: { name: suite-racks }
    provisioner: example.invalid/racks
    allowVolumeExpansion: true
    allowedTopologies:
      - matchLabelExpressions: [{ key: rack, values: [a] }]
      - matchLabelExpressions: [{ key: rack, values: [b] }]
steps:
  - apply: |
      data "kubernetes_storage_class_v1" "racks" {
        metadata { name = "suite-racks" }
      }
      resource "kubernetes_config_map_v1" "settings" {
        metadata { name = "settings" }
        data = { endpoint = data.kubernetes_storage_class_v1.racks.metadata[0].name }
      }
