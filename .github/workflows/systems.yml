# What only a real Mac or a real Windows can show. Linux is tested by .ci/run.
name: macOS and Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      CGO_ENABLED: "0"
      GOFLAGS: -tags=grpcnotrace
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Show what works here
        # Without a key, doctor fails.
        continue-on-error: true
        run: go run ./cmd/emend doctor
      - name: Hold the sandboxes to their contract
        run: go test -v -timeout 20m ./sandbox/...
      - name: Test what is the same on every system
        if: ${{ !cancelled() }}
        run: go test ./workspace/draft ./workspace/internal/disk ./workspace/text ./workspace/store ./workspace/notebook
      - name: Drive the binary on Windows
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: go test -v ./test/windows
      - name: Test accepting, undoing and the gate on macOS
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: go test ./workspace ./agent/policy ./agent/gate
