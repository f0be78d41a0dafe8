name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0 # The API is compared with the last release.
      - name: Allow bubblewrap
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: .ci/run

  # This job has never run. The code that it tests has only been type-checked for macOS.
  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --component clippy && rustup default 1.95
      - run: cargo clippy --workspace --locked -- -D warnings
      - run: cargo test --workspace --locked --lib
      - name: Rehearse a run of the real Grok inside Seatbelt
        uses: ./
        with:
          provider: grok
          preset: review
          brief: README.md
          args: --rehearse=built-in
