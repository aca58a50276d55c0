description: Each kind of expectation can fail.
tags: [fail, expect, expect, expect, expect, expect, expect, expect]
steps:
  - apply: { file: fixtures/map.tf }
    expect:
      plan: update
      error: never
      warning: never
      live:
        - { object: ConfigMap/a, has: { data: { one: "2" } }, lacks: [/data/two] }
        - { object: ConfigMap/a, absent: true }
        - { object: ConfigMap/b }
