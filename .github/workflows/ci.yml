name: CI

on:
  push:
    branches: [main]
  pull_request:
  merge_group:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: lint, python: "3.11" }
          - { target: test, python: "3.11" }
          - { target: coverage, python: "3.13" }
          - { target: artifacts, python: "3.13" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # Without Chromium the browser test is skipped, which CI must not allow.
      - if: matrix.target == 'test'
        run: command -v chromium || command -v chromium-browser
      - run: make ${{ matrix.target }}
      - if: matrix.target == 'coverage'
        uses: actions/upload-artifact@v4
        with:
          name: coverage
          path: htmlcov

  interop:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The test of the upgrade runs the first release's commit.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq groovy
      - run: make interop

  soak:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # New seeds each week.
      - run: make soak ARGS="2000 $((GITHUB_RUN_NUMBER * 2000))"
