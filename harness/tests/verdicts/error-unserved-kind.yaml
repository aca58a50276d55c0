description: An object of a misspelt kind does not pass for an absent one.
tags: [error]
steps:
  - apply: { file: fixtures/map.tf }
    expect: { live: [{ object: ConfigMop/a, absent: true }] }
