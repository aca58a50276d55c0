description: Typed resources and both kinds of manifest hold every check, but for three known faults.
tags: [pass]
checks: [all]
steps:
  - apply: |
      locals { mode = "fast" }
      resource "kubernetes_secret_v1" "a" {
        metadata { generate_name = "a-" }
        data = { mode = "${local.mode}-secret" }
      }
      resource "kubernetes_resource_quota_v1" "a" {
        metadata { name = "a" }
        spec { hard = { "limits.cpu" = "0.5" } }
      }
      resource "kubernetes_manifest" "b" {
        manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "b", namespace = "default" }, data = { mode = local.mode } }
      }
      resource "kubectl_manifest" "c" {
        yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "c", namespace = "default" }, data = { mode = "fixed" } })
      }
  - set: { at: local.mode, hcl: '"safe"' }
    waive:
      neighbours: A manifest's result is inconsistent after a label is added between the plan and the apply.
      recovery: The kubectl provider loses an object when the read after its create fails.
      unknown: A manifest cannot take an unknown value in an update.
