# Builds the command and the wheel for a version tag, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install 'maturin[zig]==1.17.3' cargo-zigbuild pytest
      - name: Build for glibc 2.28 and later
        if: runner.os == 'Linux'
        run: |
          cargo zigbuild --locked --release --bin preflight --target "$TARGET.2.28"
          maturin build --locked --release --manifest-path python/Cargo.toml --out dist --zig --compatibility manylinux_2_28
      - name: Build for macOS
        if: runner.os == 'macOS'
        run: |
          cargo build --locked --release --bin preflight --target "$TARGET"
          maturin build --locked --release --manifest-path python/Cargo.toml --out dist
      - name: Try both
        run: |
          test "v$("target/$TARGET/release/preflight" --version | cut -d' ' -f2)" = "$GITHUB_REF_NAME"
          cargo test --locked --package agent-preflight --test wrap
          pip install dist/*.whl
          pytest python/tests/test_guard.py
      - run: tar -czf "dist/preflight-$TARGET.tar.gz" -C "target/$TARGET/release" preflight
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz *.whl >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --repo "$GITHUB_REPOSITORY" -- *
        env:
          GH_TOKEN: ${{ github.token }}
