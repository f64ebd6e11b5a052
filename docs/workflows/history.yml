# Written by `ciintel-analytics init`. Each night, fetches the builds that could not record themselves, and
# compacts the history. Run it by hand to load the past builds of another workflow.
name: Test history
on:
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:
    inputs:
      workflow:
        description: The workflow whose builds to fetch
        default: ciintel-tests.yml
      since:
        description: How far back
        default: 30d
concurrency: ciintel-history
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  CIINTEL_SOURCE: "git+https://example.com/ciintel-analytics@COMMIT"

jobs:
  keep:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: write
      pull-requests: read
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6 # only for this tool, so the project keeps its own
        id: python
        with:
          python-version: "3.15"
          update-environment: false
      - name: Install
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: pipx install --python "$PYTHON" "$CIINTEL_SOURCE"
      - name: Fetch and compact
        env:
          CIINTEL_DB: ciintel-history/
          GITHUB_TOKEN: ${{ github.token }}
          WORKFLOW: ${{ inputs.workflow }}
          SINCE: ${{ inputs.since }}
        run: |
          export GIT_INDEX_FILE="$PWD/.git/ciintel-index"
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          mkdir ciintel-history
          # The branch is replaced by one commit, so that it stays small. If a build gets there first, this starts over.
          for _ in 1 2 3 4 5; do
            tip=
            if git fetch --quiet origin refs/heads/test-history; then
              tip=$(git rev-parse FETCH_HEAD)
              git archive "$tip" | tar -x -C ciintel-history
            fi
            ciintel-analytics fetch github --workflow "${WORKFLOW:-ciintel-tests.yml}" --since "${SINCE:-7d}"
            [ -d ciintel-history/manifests ] || exit 0
            ciintel-analytics compact
            git --work-tree=ciintel-history add --force --all
            commit=$(git commit-tree -m "Compact the test history" "$(git write-tree)")
            git push --quiet --force-with-lease="test-history:$tip" origin "$commit:refs/heads/test-history" && exit 0
          done
          exit 1
