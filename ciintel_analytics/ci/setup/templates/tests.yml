<% import "steps.yml" as steps %>
<% set splits = stacks | rejectattr("is_known") | list | length == 0 %>
<<= signature =>>. Runs the tests, gates each change, and records every build.
name: Tests
on:
  push:
    branches: [<<= branch | quoted =>>]
  pull_request:
  merge_group:
<<= steps.settings() =>>
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        runner: [<<= stacks | map(attribute="name") | join(", ") =>>]
        shard: [1] # <<= "to split the tests, list the numbers up to SHARDS" if splits else "to split the tests, add numbers here and use $SHARD below" =>>
    env:
<% if splits %>
      SHARDS: 1
<% endif %>
      SHARD: ${{ matrix.shard }}
      JOB: ${{ matrix.runner }}-${{ matrix.shard }}
      REPORTS: ciintel-reports
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
<<= steps.install() =>>      - name: Describe the run # first, so that a shard that dies still shows
        run: |
          mkdir "$REPORTS"
          ciintel-analytics metadata --skip-diffs --metadata shard="$JOB" > "$REPORTS/run.json"
<<= steps.get_history() if splits else "" =>><% for stack in stacks %>
<% set condition = "matrix.runner == '" ~ stack.name ~ "'" if stacks | length > 1 else None %>
<<= steps.toolchain(stack, condition) =>>      - name: Test
<% if condition %>
        if: <<= condition =>>
<% endif %>
<% if splits and not bucket %>
        env:
<<= steps.history_variables() =>><% endif %>
        run: |
          flags=(--reports "$REPORTS" --metadata shard="$JOB"<<= " --retries 2" if stack.is_known else "" =>><<= ' --shards "$SHARDS" --shard "$SHARD"' if splits else "" =>>)
          # A change's failed tests are for the gate to judge.
          if [ "$GITHUB_EVENT_NAME" != push ]; then flags+=(--gate-later); fi
<% if not stack.is_known %>
          # shellcheck disable=SC2016
<% endif %>
          ciintel-analytics run "${flags[@]}" -- <<= stack.test | indent(10) =>>
<% endfor %>
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ciintel-reports-${{ matrix.runner }}-${{ matrix.shard }}-${{ github.run_attempt }}
          path: ciintel-reports

  gate:
    needs: test
    if: ${{ always() && github.event_name != 'push' }} # a skipped job would count as a pass
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 200 # back to the last recorded commit, so that the gate sees deleted and moved tests
<<= steps.get_history() ~ steps.get_reports() ~ steps.install() =>>      - name: Gate
        env:
<<= steps.history_variables() =>>          GITHUB_TOKEN: ${{ github.token }}
          TEST_JOBS: ${{ needs.test.result }}
        run: |
          if [ "$TEST_JOBS" != success ]; then # it may have left nothing behind
            mkdir -p ciintel-reports/failed
            ciintel-analytics metadata --skip-diffs --metadata shard="the shard that failed" > ciintel-reports/failed/run.json
          fi
          ciintel-analytics gate --current ciintel-reports --format github-actions --comment

  record:
    needs: test
    # A fork's or Dependabot's build may not write. The workflow Test history fetches those.
    if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork && github.actor != 'dependabot[bot]' }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: <<= "read" if bucket else "write" =>>
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 200 # so that the history knows the commits between two builds
<<= steps.get_reports() ~ steps.install() =>>      - name: Record
        env:
<<= steps.history_variables() =>>        run: ciintel-analytics ingest ciintel-reports
<% if not bucket %>
      - name: Push # adds the new files to the branch test-history, and downloads none of the others
        run: |
<<= steps.as_bot() =>>          for wait in 1 2 3 4 5 6 7 8 9 10; do
            git read-tree --empty
            parent=()
            if git fetch --quiet --depth=1 --filter=blob:none origin refs/heads/test-history; then
              git read-tree FETCH_HEAD
              parent=(-p FETCH_HEAD)
            fi
            git --work-tree=ciintel-history add --force --ignore-removal .
            commit=$(git commit-tree "${parent[@]}" -m "Record build $GITHUB_RUN_ID" "$(git write-tree --missing-ok)")
            git push --quiet --no-thin origin "$commit:refs/heads/test-history" && exit 0
            sleep "$((wait + RANDOM % wait))"
          done
          exit 1
<% endif %>
