description: A release tracks its values and not its objects, so an edit leaves the plan empty, and the next upgrade undoes it.
tags: [helm, drift, any-syntax]
checks: core
requires: { provider: ">=2.17" }
files: [fixtures/chart]
steps:
  - apply: { file: fixtures/release.tf }
  - patch: { object: ConfigMap/greeter, merge: { data: { audience: nobody } } }
    expect: { plan: none }
  - set: { at: 'helm_release.greeter.set[0].value', hcl: '"goodbye"' }
    expect:
      live:
        - object: ConfigMap/greeter
          has: { data: { greeting: goodbye, audience: world } }
