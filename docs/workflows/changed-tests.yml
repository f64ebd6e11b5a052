# Written by `ciintel-analytics init`. Repeats the tests that a pull request edits, to catch a flaky one.
name: Changed tests
on: pull_request
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  CIINTEL_SOURCE: "git+https://example.com/ciintel-analytics@COMMIT"

jobs:
  select:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.select.outputs.matrix }}
      pytest: ${{ steps.select.outputs.pytest }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6 # only for this tool, so the project keeps its own
        id: python
        with:
          python-version: "3.15"
          update-environment: false
      - name: Install
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: pipx install --python "$PYTHON" "$CIINTEL_SOURCE"
      - name: Select
        id: select
        run: ciintel-analytics select --github-actions

  pytest:
    needs: select
    if: ${{ needs.select.outputs.pytest != '' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install the project
        run: |
          python -m pip install -e . pytest
      - name: Repeat
        env:
          TESTS: ${{ needs.select.outputs.pytest }}
        run: |
          read -ra tests <<< "$TESTS"
          for _ in {1..5}; do python -m pytest --quiet "${tests[@]}"; done
