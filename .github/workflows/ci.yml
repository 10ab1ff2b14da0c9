name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        targets:
        - lint vet check-generated
        - test test-chart demo
        - test-faults
        - test-race fuzz
        - image build-installer bundle dist
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    # Unlike setup-envtest, conda-forge has kube-controller-manager, and the Redis and Cosign that tests talk to.
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
        micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
    - run: PATH=$PATH:$RUNNER_TEMP/bin make ${{ matrix.targets }}
