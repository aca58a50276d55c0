description: An object that a value switches on is deleted when the value is removed.
tags: [helm, add, removal, any-syntax]
checks: core
requires: { provider: ">=2.17" }
files: [fixtures/chart]
steps:
  - apply: { file: fixtures/release.tf }
  - add: { to: helm_release.greeter, hcl: 'values = [yamlencode({ account = true })]' }
    expect:
      live:
        - object: ServiceAccount/greeter
  - remove: helm_release.greeter.values
    expect:
      live:
        - { object: ServiceAccount/greeter, absent: true }
