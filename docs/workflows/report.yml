# Publishes what changed in the last week, as the job's summary and as an HTML file.
name: Test report
on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
permissions:
  contents: read
env:
  CIINTEL_SOURCE: ${{ vars.CIINTEL_SOURCE }}

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          ref: test-history
          path: history
      - name: Install
        run: pipx install "$CIINTEL_SOURCE"
      - name: Report
        run: |
          ciintel-analytics report --db history --output report/index.html
          ciintel-analytics report --db history --output report/summary.md
          cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: test-report
          path: report
