name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # weekly, since new releases of the dependencies can break an unchanged tree

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Every check
        if: runner.os == 'Linux'
        run: bash .ci/run
      - name: The fast tests
        if: runner.os != 'Linux'
        shell: bash
        # With CI set, the tests that need Golly would fail instead of skipping.
        run: |
          python -m pip install -e '.[test]'
          CI='' python -m pytest
