resource "kubernetes_config_map_v1" "it" {
  metadata {
    name = "NAME"
  }
  data = {
    mode  = "fast" # then "safe"
    empty = ""     # then "full"
  }
  binary_data = {
    seed = "b25l" # then "dHdv"
  }
}
