name: Conformance

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  slow-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        part: [suite, clusters, sweep, modules, rest]
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # The build and the tools that the job `check` of ci.yml saved.
      - uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cache/tfconform
            ~/.cargo/registry
            target
          key: ci-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock', 'crates/runner/data/packages.yaml') }}
      - run: .ci/slow --part ${{ matrix.part }}

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --release --locked
      - uses: actions/upload-artifact@v6
        with:
          name: binary
          path: target/release/tfconform

  run:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      # Each tool here is pinned in crates/runner/data/packages.yaml, so no job has to parse conda-forge's index.
      matrix:
        cluster: [local, kind, k3s]
        kubernetes: ["1.32", "1.34"]
        engine: [tofu@1.11.5, terraform@1.15.5]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: binary
          path: bin
      - run: chmod +x bin/tfconform
      - uses: ./.github/actions/tfconform
        with:
          binary: bin/tfconform
          # The providers share a job, and so its clusters.
          provider: |
            kubernetes@2.23.0
            kubernetes@2.38.0
            kubernetes@3.1.0
            helm@3.1.2
            kubectl@2.1.3
          engine: ${{ matrix.engine }}
          cluster: ${{ matrix.cluster }}@${{ matrix.kubernetes }}
          shard: ${{ matrix.shard }}/2
          known-failures: results/known-failures.yaml
          artifact: part-${{ matrix.cluster }}-${{ matrix.kubernetes }}-${{ matrix.engine }}-${{ matrix.shard }}
          summary: "false"

  report:
    needs: [build, run]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: binary
          path: bin
      - uses: actions/download-artifact@v7
        with:
          pattern: part-*
          path: parts
      - id: merge
        run: |
          chmod +x bin/tfconform
          bin/tfconform report parts/* --out conformance
      - id: summary
        if: ${{ !cancelled() }}
        run: cat conformance/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: conformance
          path: conformance
          overwrite: true
      # `report` notices a missing shard, but not a part of the matrix that left no shard at all.
      - if: needs.run.result != 'success'
        run: exit 1
