description: Stops at the gate with a webhook in force, and with an object that a finalizer holds.
steps:
  - webhook: { kind: ConfigMap, merge: { metadata: { finalizers: [example.invalid/hold] } } }
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "held" }
      }
      resource "kubernetes_secret_v1" "it" {
        metadata { name = "held" }
      }
  - apply: |
      resource "kubernetes_config_map_v1" "it" {
        metadata { name = "held" }
      }
      resource "kubernetes_secret_v1" "it" {
        metadata { name = "held" }
      }
      # GATE
