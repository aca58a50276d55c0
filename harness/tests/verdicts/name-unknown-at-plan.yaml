description: The provider has to replace an object whose name it cannot know, although the name stays.
tags: [pass]
steps:
  - apply: |
      resource "terraform_data" "settings" {
        input = { name = "a", size = "1" }
      }
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = terraform_data.settings.output.name }
        data = { size = terraform_data.settings.output.size }
      }
  - set: { at: terraform_data.settings.input.size, hcl: '"2"' }
