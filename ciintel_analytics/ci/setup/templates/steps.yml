<# Steps that several of GitHub's workflows share. #>
<% macro settings() %>
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  CIINTEL_SOURCE: <<= source | quoted =>>
<% endmacro %>

<% macro install() %>
      - uses: actions/setup-python@v6 # only for this tool, so the project keeps its own
        id: python
        with:
          python-version: "<<= python =>>"
          update-environment: false
      - name: Install
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
        run: pipx install --python "$PYTHON" "$CIINTEL_SOURCE"
<% endmacro %>

<% macro toolchain(stack, condition=None) %>
<% if stack.action %>
      - uses: <<= stack.action =>>
<% if condition %>
        if: <<= condition =>>
<% endif %>
        with:
<% for name, value in stack.inputs.items() %>
          <<= name =>>: <<= value | quoted =>>
<% endfor %>
<% endif %>
<% if stack.install %>
      - name: Install the project
<% if condition %>
        if: <<= condition =>>
<% endif %>
        run: |
<% for line in stack.install %>
          <<= line =>>
<% endfor %>
<% endif %>
<% endmacro %>

<% macro history_variables() %>
<% if bucket %>
          CIINTEL_DB: <<= bucket | quoted =>>
<% for name in secrets %>
          <<= name =>>: ${{ secrets.<<= name =>> }}
<% endfor %>
<% else %>
          CIINTEL_DB: ciintel-history/
<% endif %>
<% endmacro %>

<% macro get_history() %>
<% if not bucket %>
      - name: Get the history
        run: |
          mkdir ciintel-history
          tip=$(git ls-remote origin refs/heads/test-history)
          if [ -n "$tip" ]; then
            git fetch --quiet --depth=1 origin refs/heads/test-history
            git archive FETCH_HEAD | tar -x -C ciintel-history
          fi
<% endif %>
<% endmacro %>

<% macro get_reports() %>
      - uses: actions/download-artifact@v8
        with:
          pattern: ciintel-reports-*
          path: ciintel-reports
          run-id: ${{ github.run_id }} # with the token, this also finds the shards of earlier attempts
          github-token: ${{ github.token }}
<% endmacro %>

<% macro as_bot() %>
          export GIT_INDEX_FILE="$PWD/.git/ciintel-index"
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
<% endmacro %>
