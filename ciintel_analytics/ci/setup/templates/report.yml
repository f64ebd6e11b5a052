<% import "steps.yml" as steps %>
<<= signature =>>. Publishes what changed in the last week, as a summary and as HTML.
name: Test report
on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
<<= steps.settings() =>>
jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
<<= steps.get_history() ~ steps.install() =>>      - name: Report
        env:
<<= steps.history_variables() =>>        run: |
          ciintel-analytics report --output ciintel-report/index.html
          ciintel-analytics report --output ciintel-report/summary.md
          cat ciintel-report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: test-report
          path: ciintel-report
