description: Nothing here that ends in "-hush" may show in any report.
tags: [fail, zero-diff, zero-diff, zero-diff, expect, zero-diff]
setup:
  - { apiVersion: v1, kind: Secret, metadata: { name: given }, stringData: { key: given-hush } }
steps:
  - apply: |
      variable "token" {
        default   = "variable-hush"
        sensitive = true
      }
      resource "kubernetes_secret_v1" "typed" {
        metadata { name = "typed" }
        data = { key = "typed-hush" }
      }
      resource "kubernetes_manifest" "secret" {
        manifest = {
          apiVersion = "v1"
          kind       = "Secret"
          metadata   = { name = "manifest", namespace = "default" }
          data       = { key = base64encode("manifest-hush") }
        }
      }
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
        data = { token = var.token, made = sensitive(join("-", ["joined", "hush"])) }
      }
  - set: { at: kubernetes_secret_v1.typed.data.key, hcl: '"second-hush"' }
  - patch: { object: Secret/typed, merge: { stringData: { key: drift-hush } } }
  - patch: { object: Secret/manifest, merge: { stringData: { key: other-hush } } }
  - patch: { object: ConfigMap/a, merge: { data: { made: plain } } }
  - patch: { object: ConfigMap/a, merge: { data: { token: plain } } }
    expect: { live: [{ object: Secret/given, has: { data: { key: d3JvbmctaHVzaA== } } }] }
