# Repeats the tests that a pull request edits, to catch a flaky one before it merges.
name: Changed tests
on: pull_request
permissions:
  contents: read
env:
  CIINTEL_SOURCE: ${{ vars.CIINTEL_SOURCE }}

jobs:
  select:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.select.outputs.matrix }}
      pytest: ${{ steps.select.outputs.pytest }}
    steps:
      - uses: actions/checkout@v5
      - name: Install
        run: pipx install "$CIINTEL_SOURCE"
      - name: Select
        id: select
        run: ciintel-analytics select --github-actions

  pytest:
    needs: select
    if: ${{ needs.select.outputs.pytest != '' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Install
        run: pip install pytest # and your project
      - name: Repeat
        env:
          TESTS: ${{ needs.select.outputs.pytest }}
        run: |
          read -ra tests <<< "$TESTS"
          for _ in {1..5}; do python -m pytest --quiet "${tests[@]}"; done

  go:
    needs: select
    if: ${{ fromJSON(needs.select.outputs.matrix).include[0] != null }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.select.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Repeat
        env:
          PACKAGE: ${{ matrix.package }}
          PATTERN: ${{ matrix.run_regex }}
          COUNT: ${{ matrix.test_count }}
        run: go test -count "$COUNT" -run "$PATTERN" "$PACKAGE"
