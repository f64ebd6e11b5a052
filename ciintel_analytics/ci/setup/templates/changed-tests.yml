<% import "steps.yml" as steps %>
<<= signature =>>. Repeats the tests that a pull request edits, to catch a flaky one.
name: Changed tests
on: pull_request
<<= steps.settings() =>>
jobs:
  select:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.select.outputs.matrix }}
      pytest: ${{ steps.select.outputs.pytest }}
    steps:
      - uses: actions/checkout@v5
<<= steps.install() =>>      - name: Select
        id: select
        run: ciintel-analytics select --github-actions
<% for stack in stacks if stack.name == "pytest" %>

  pytest:
    needs: select
    if: ${{ needs.select.outputs.pytest != '' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
<<= steps.toolchain(stack) =>>      - name: Repeat
        env:
          TESTS: ${{ needs.select.outputs.pytest }}
        run: |
          read -ra tests <<< "$TESTS"
          for _ in {1..5}; do <<= stack.test =>> --quiet "${tests[@]}"; done
<% endfor %>
<% for stack in stacks if stack.name == "go" %>

  go:
    needs: select
    if: ${{ fromJSON(needs.select.outputs.matrix).include[0] != null }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.select.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v5
<<= steps.toolchain(stack) =>>      - name: Repeat
        env:
          PACKAGE: ${{ matrix.package }}
          PATTERN: ${{ matrix.run_regex }}
          COUNT: ${{ matrix.test_count }}
        run: go test -count "$COUNT" -run "$PATTERN" "$PACKAGE"
<% endfor %>
