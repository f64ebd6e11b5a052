# Written by `ciintel-analytics init`. Runs the tests, gates each change, and records every build.
name: Tests
on:
  push:
    branches: ["main"]
  pull_request:
  merge_group:
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  CIINTEL_SOURCE: "git+https://example.com/ciintel-analytics@COMMIT"

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        runner: [pytest]
        shard: [1] # to split the tests, list the numbers up to SHARDS
    env:
      SHARDS: 1
      SHARD: ${{ matrix.shard }}
      JOB: ${{ matrix.runner }}-${{ matrix.shard }}
      REPORTS: ciintel-reports
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v6 # only for this tool, so the project keeps its own
        id: python
        with:
          python-version: "3.15"
          update-environment: false
      - name: Install
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: pipx install --python "$PYTHON" "$CIINTEL_SOURCE"
      - name: Describe the run # first, so that a shard that dies still shows
        run: |
          mkdir "$REPORTS"
          ciintel-analytics metadata --skip-diffs --metadata shard="$JOB" > "$REPORTS/run.json"
      - name: Get the history
        run: |
          mkdir ciintel-history
          tip=$(git ls-remote origin refs/heads/test-history)
          if [ -n "$tip" ]; then
            git fetch --quiet --depth=1 origin refs/heads/test-history
            git archive FETCH_HEAD | tar -x -C ciintel-history
          fi
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install the project
        run: |
          python -m pip install -e . pytest
      - name: Test
        env:
          CIINTEL_DB: ciintel-history/
        run: |
          flags=(--reports "$REPORTS" --metadata shard="$JOB" --retries 2 --shards "$SHARDS" --shard "$SHARD")
          # A change's failed tests are for the gate to judge.
          if [ "$GITHUB_EVENT_NAME" != push ]; then flags+=(--gate-later); fi
          ciintel-analytics run "${flags[@]}" -- python -m pytest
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
      - name: Get the history
        run: |
          mkdir ciintel-history
          tip=$(git ls-remote origin refs/heads/test-history)
          if [ -n "$tip" ]; then
            git fetch --quiet --depth=1 origin refs/heads/test-history
            git archive FETCH_HEAD | tar -x -C ciintel-history
          fi
      - uses: actions/download-artifact@v8
        with:
          pattern: ciintel-reports-*
          path: ciintel-reports
          run-id: ${{ github.run_id }} # with the token, this also finds the shards of earlier attempts
          github-token: ${{ github.token }}
      - uses: actions/setup-python@v6 # only for this tool, so the project keeps its own
        id: python
        with:
          python-version: "3.15"
          update-environment: false
      - name: Install
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: pipx install --python "$PYTHON" "$CIINTEL_SOURCE"
      - name: Gate
        env:
          CIINTEL_DB: ciintel-history/
          GITHUB_TOKEN: ${{ github.token }}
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
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 200 # so that the history knows the commits between two builds
      - uses: actions/download-artifact@v8
        with:
          pattern: ciintel-reports-*
          path: ciintel-reports
          run-id: ${{ github.run_id }} # with the token, this also finds the shards of earlier attempts
          github-token: ${{ github.token }}
      - uses: actions/setup-python@v6 # only for this tool, so the project keeps its own
        id: python
        with:
          python-version: "3.15"
          update-environment: false
      - name: Install
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: pipx install --python "$PYTHON" "$CIINTEL_SOURCE"
      - name: Record
        env:
          CIINTEL_DB: ciintel-history/
        run: ciintel-analytics ingest ciintel-reports
      - name: Push # adds the new files to the branch test-history, and downloads none of the others
        run: |
          export GIT_INDEX_FILE="$PWD/.git/ciintel-index"
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          for wait in 1 2 3 4 5 6 7 8 9 10; do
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
