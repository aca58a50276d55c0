description: What is there is imported, and would then be destroyed.
steps:
  - import:
      to: kubernetes_config_map_v1.it
      id: default/theirs
      hcl: |
        resource "kubernetes_config_map_v1" "it" {
          metadata { name = "theirs" }
          data = { owner = "someone else" }
        }
