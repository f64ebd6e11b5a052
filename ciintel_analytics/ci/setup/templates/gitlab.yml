<<= signature =>>. Runs the tests, gates each merge request, and reports on a schedule.
.ciintel:
  image: python:3
  variables:
    CIINTEL_SOURCE: <<= source | quoted =>>
<% if bucket %>
    CIINTEL_DB: <<= bucket | quoted =>>
<% endif %>
    REPORTS: ciintel-reports
    GIT_DEPTH: "200" # back to the last recorded commit, so that the gate sees deleted and moved tests
  before_script:
    - command -v pipx || { apt-get update -qq && apt-get install -y -qq git pipx; }
    - export PIPX_BIN_DIR=/usr/local/bin
    - pipx install "$CIINTEL_SOURCE"
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
<% if not bucket %>

# The history is made from past pipelines' artifacts, with their re-runs. The cache only saves downloading them again.
.ciintel-cache:
  cache:
    key: ciintel-history
    paths: [.ciintel]
    when: always
<% endif %>
<% for stack in stacks %>

ciintel-test-<<= stack.name =>>:
  extends: .ciintel
  stage: test
  image: <<= stack.image | quoted =>>
  script:
    - |
      # First, so that a job that dies still shows.
      export REPORTS="$REPORTS/$CI_JOB_ID"
      mkdir -p "$REPORTS"
      ciintel-analytics metadata --skip-diffs --metadata shard="$CI_JOB_NAME" > "$REPORTS/run.json"
<% for line in stack.install %>
    - <<= line | quoted =>>
<% endfor %>
    - |
<% if stack.other_failures %>
      log=$(mktemp)
<% endif %>
      set +e
      (
        set -e
        <<= stack.test | indent(8) =>>
<% if stack.other_failures %>
      ) 2>&1 | tee "$log"
      code=${PIPESTATUS[0]}
      # Beside a failed test, which the gate may excuse, only the output shows such a failure.
      if [ "$code" -eq 1 ] && grep -E '<<= stack.other_failures =>>' "$log"; then code=2; fi
<% else %>
      )
      code=$?
<% endif %>
      set -e
<% if stack.collect %>
      <<= stack.collect | replace('"./$REPORTS"', "./ciintel-reports") =>>
<% endif %>
      # The exit code tells the gate of a failure that the report lacks, such as a coverage limit.
      ciintel-analytics metadata --skip-diffs --metadata shard="$CI_JOB_NAME" --metadata exit_code="$code" > "$REPORTS/run.json"
      # A change's failed tests are for the gate to judge.
      if [ "$code" -ne 1 ] || [ -z "$CI_MERGE_REQUEST_IID" ]; then exit "$code"; fi
  artifacts:
    when: always
    paths: [ciintel-reports]
    expire_in: 90 days
<% endfor %>

ciintel-gate:
  extends: <<= ".ciintel" if bucket else "[.ciintel, .ciintel-cache]" =>>
  stage: .post
  needs: [<% for stack in stacks %>ciintel-test-<<= stack.name =>><<= "" if loop.last else ", " =>><% endfor %>]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  script:
<% if not bucket %>
    - ciintel-analytics fetch gitlab --since 30d --artifact 'ciintel-test-*'
<% endif %>
    - ciintel-analytics gate --current "$REPORTS" --comment
<% if bucket %>

ciintel-record:
  extends: .ciintel
  stage: .post
  needs: [<% for stack in stacks %>ciintel-test-<<= stack.name =>><<= "" if loop.last else ", " =>><% endfor %>]
  when: always
  allow_failure: true # a fork's pipeline has no credentials, and the schedule fetches what was missed
  script:
    - ciintel-analytics ingest "$REPORTS"
<% endif %>

ciintel-report:
  extends: <<= ".ciintel" if bucket else "[.ciintel, .ciintel-cache]" =>>
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - ciintel-analytics fetch gitlab --since 30d --artifact 'ciintel-test-*'
<% if bucket %>
    - ciintel-analytics compact
<% endif %>
    - ciintel-analytics report --output ciintel-report.html
  artifacts:
    paths: [ciintel-report.html]
