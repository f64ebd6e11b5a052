# Written by `ciintel-analytics init`. Publishes what changed in the last week, as a summary and as HTML.
name: Test report
on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  CIINTEL_SOURCE: "git+https://example.com/ciintel-analytics@COMMIT"

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Get the history
        run: |
          mkdir ciintel-history
          tip=$(git ls-remote origin refs/heads/test-history)
          if [ -n "$tip" ]; then
            git fetch --quiet --depth=1 origin refs/heads/test-history
            git archive FETCH_HEAD | tar -x -C ciintel-history
          fi
      - uses: actions/setup-python@v6 # only for this tool, so the project keeps its own
        id: python
        with:
          python-version: "3.15"
          update-environment: false
      - name: Install
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: pipx install --python "$PYTHON" "$CIINTEL_SOURCE"
      - name: Report
        env:
          CIINTEL_DB: ciintel-history/
        run: |
          ciintel-analytics report --output ciintel-report/index.html
          ciintel-analytics report --output ciintel-report/summary.md
          cat ciintel-report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: test-report
          path: ciintel-report
