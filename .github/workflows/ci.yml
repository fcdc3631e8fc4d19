name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The first is for ANTsPy and niimath, and the last is the default.
          python-version: |
            3.13
            3.14
      - run: bash .ci/run
        env:
          # The real clips are third-party files that this repository may not hold, so their tests skip here.
          WITHOUT_SHARED: "1"
