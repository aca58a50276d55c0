# Each input gives another kind of verdict. `.ci/record` runs them, and saves the observations beside this file.

variable "invalid" { default = false }
variable "swapped" { default = false }
variable "changed" { default = false }
variable "stamped" { default = false }
variable "paths" { default = ["/healthz"] }
variable "policy" { default = "" }

resource "kubernetes_cluster_role_v1" "reader" {
  metadata { name = "reader" }
  dynamic "rule" {
    for_each = var.paths
    content {
      non_resource_urls = [rule.value]
      verbs             = ["get"]
    }
  }
}

resource "kubernetes_config_map_v1" "one" {
  count = var.swapped ? 0 : 1
  metadata { name = "settings" }
  data = var.stamped ? { at = timestamp() } : {}
}

resource "kubernetes_config_map_v1" "other" {
  count = var.swapped ? 1 : 0
  metadata { name = "settings" }
}

resource "kubernetes_config_map_v1" "invalid" {
  count = var.invalid ? 1 : 0
  metadata { name = "invalid" }
  data = { "no spaces" = "in a key" }
}

resource "kubernetes_config_map_v1" "policy" {
  count = var.policy == "" ? 0 : 1
  metadata { name = "policy" }
  data = { "${var.policy}!" = "on" }
}

resource "kubernetes_manifest" "frozen" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "frozen", namespace = "default" }
    immutable  = true
    data       = { changed = tostring(var.changed) }
  }
}
