description: Removing one of a release's two values returns that one to the chart's default.
tags: [helm, removal, any-syntax]
checks: core
requires: { provider: ">=2.17" }
files: [fixtures/chart]
steps:
  - apply: { file: fixtures/release.tf }
  - add: { to: helm_release.greeter.set, hcl: '{ name = "audience", value = "team" }' }
  - remove: helm_release.greeter.set[0]
    expect:
      live:
        - object: ConfigMap/greeter
          has: { data: { greeting: hello, audience: team } }
