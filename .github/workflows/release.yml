name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ${{ matrix.runner }}
    # The binary may need a C library as new as the one it was built with, so it is built on an older one than the runner's.
    container: ${{ startsWith(matrix.runner, 'ubuntu') && 'rust:1.95-bookworm' || '' }}
    timeout-minutes: 30
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    steps:
      - uses: actions/checkout@v5
      - run: cargo build --release --locked
      - id: pack
        name: Check the binary against the tag, and pack it
        run: |
          test "$(target/release/tfconform --version)" = "tfconform ${GITHUB_REF_NAME#v}"
          target/release/tfconform check
          mkdir dist
          tar -C target/release -czf "dist/tfconform-$GITHUB_REF_NAME-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m).tar.gz" tfconform
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
