description: A patch step aims at what is there.
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "own" {
        metadata { name = "own" }
      }
  - patch: { object: ConfigMap/theirs, merge: { data: { owner: the scenario } } }
