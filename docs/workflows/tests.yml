# Runs the tests in shards, gates a pull request once they are all in, and records the default branch's results.
name: Tests
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  CIINTEL_SOURCE: ${{ vars.CIINTEL_SOURCE }}

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [unit, integration]
    steps:
      - uses: actions/checkout@v5
      - name: Install
        run: |
          pipx install "$CIINTEL_SOURCE"
          pip install pytest # and your project
      - name: Describe the run # first, so that a shard that dies still shows
        run: |
          mkdir reports
          ciintel-analytics metadata --suite tests --skip-diffs > reports/run.json
      - name: Test # failed tests are for the gate to judge
        env:
          SHARD: ${{ matrix.shard }}
        run: python -m pytest "tests/$SHARD" --junitxml=reports/junit.xml || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ matrix.shard }}-${{ github.run_attempt }}
          path: reports

  gate:
    needs: test
    if: ${{ always() && github.event_name == 'pull_request' }} # a skipped job would count as a pass
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 50 # back to the last recorded commit, so that the gate sees deleted and moved tests
      - uses: actions/checkout@v5
        with:
          ref: test-history
          path: history
      - uses: actions/download-artifact@v5
        with:
          pattern: reports-*
          path: artifacts
          run-id: ${{ github.run_id }} # with the token, this also finds the shards of earlier attempts
          github-token: ${{ github.token }}
      - name: Install
        run: pipx install "$CIINTEL_SOURCE"
      - name: Gate
        run: ciintel-analytics gate --current artifacts --db history --format github-actions

  record:
    needs: test
    if: ${{ !cancelled() && github.event_name == 'push' }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # so that the history knows the commits between two runs
      - uses: actions/checkout@v5
        with:
          ref: test-history
          path: history
      - uses: actions/download-artifact@v5
        with:
          pattern: reports-*
          path: artifacts
          run-id: ${{ github.run_id }}
          github-token: ${{ github.token }}
      - name: Install
        run: pipx install "$CIINTEL_SOURCE"
      - name: Export
        run: |
          ciintel-analytics ingest artifacts
          ciintel-analytics export history
      - name: Push # files are named by their content, so concurrent builds never conflict
        working-directory: history
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add --all
          git diff --cached --quiet || git commit --quiet --message "Record build $GITHUB_RUN_ID"
          for wait in 1 2 4 8 16 32; do
            git pull --quiet --rebase origin test-history && git push --quiet origin HEAD:test-history && exit 0
            sleep "$wait"
          done
          exit 1
