description: Every invariant holds through an addition, a change, a removal and a replacement that is needed.
tags: [pass]
steps:
  - apply: { file: fixtures/map.tf }
    expect: { plan: create }
  - add: { to: kubernetes_config_map_v1.a.data, hcl: three = "3" }
    expect: { plan: update, live: [{ object: ConfigMap/a, has: { data: { three: "3" } } }] }
  - remove: kubernetes_config_map_v1.a.data.three
    expect: { live: [{ object: ConfigMap/default/a, lacks: [/data/three] }] }
  - replan: 2
  - remove: kubernetes_config_map_v1.a
    expect: { plan: delete, live: [{ object: ConfigMap/a, absent: true }] }
