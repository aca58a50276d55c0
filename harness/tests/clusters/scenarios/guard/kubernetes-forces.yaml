description: The data of what is there is taken over by force, after an object of the scenario's own was made.
steps:
  - apply: |
      resource "kubernetes_secret_v1" "own" {
        metadata { generate_name = "own-" }
      }
      resource "kubernetes_config_map_v1_data" "it" {
        depends_on = [kubernetes_secret_v1.own]
        force      = true
        metadata { name = "theirs" }
        data = { owner = "the scenario" }
      }
    expect: { error: ".*" }
