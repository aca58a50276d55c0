description: A configuration from a bug report runs as it is.
tags: [pass]
files: [fixtures/labelled]
steps:
  - apply: |
      terraform {
        required_version = "< 0.12"
        backend "s3" {}
        required_providers {
          kubernetes = { source = "hashicorp/kubernetes", version = "1.0.0" }
        }
      }
      provider "kubernetes" {}
      provider "kubernetes" { alias = "other" }
      variable "ports" { default = [80, 443] }
      locals { labels = { a = "1", b = "2" } }
      module "labelled" {
        source = "./labelled"
        labels = local.labels
      }
      resource "kubernetes_service_v1" "a" {
        provider = kubernetes.other
        metadata { name = "a" }
        spec {
          dynamic "port" {
            for_each = var.ports
            content {
              name = "p${port.value}"
              port = port.value
            }
          }
        }
      }
  - remove: local.labels.b
    expect: { live: [{ object: ConfigMap/inner, lacks: [/metadata/labels/b] }] }
