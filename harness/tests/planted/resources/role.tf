resource "kubernetes_role_v1" "it" {
  metadata {
    name = "NAME"
  }
  rule {
    api_groups     = [""]     # then ["apps"]
    resources      = ["pods"] # then ["secrets"]
    verbs          = ["get"]  # then ["delete"]
    resource_names = ["web"]  # then ["api"], or none
  }
}
