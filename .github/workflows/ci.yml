name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/tfconform
            ~/.cargo/registry
            target
          key: ci-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock', 'crates/runner/data/packages.yaml') }}
      - run: .ci/run

  # A sample of the suite on real nodes, against the known failures that hold on `local`.
  real-nodes:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        cluster: [kind, k3s]
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/tfconform
            ~/.cargo/registry
            target
          key: ${{ matrix.cluster }}-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock', 'crates/runner/data/packages.yaml') }}
      - run: cargo build --locked
      # The cluster is kept for its logs. The step's own limit leaves time to save them.
      - run: >-
          target/debug/tfconform run --tag smoke --cluster ${{ matrix.cluster }} --keep
          --known-failures results/known-failures.yaml
        timeout-minutes: 15
      - if: failure()
        run: .ci/cluster-logs tfconform-out/nodes
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: logs-${{ matrix.cluster }}
          path: tfconform-out
          overwrite: true

  # The unit tests, and a sample of the suite on the default cluster.
  macos:
    runs-on: macos-15
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --workspace --lib
      - run: cargo run --locked -- run --tag smoke --known-failures results/known-failures.yaml
