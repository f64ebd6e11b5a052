<<= signature =>>. Runs the tests, gates each merge request, and reports on a schedule.
.ciintel:
  image: python:<<= python =>>
  variables:
    CIINTEL_SOURCE: <<= source | quoted =>>
<% if bucket %>
    CIINTEL_DB: <<= bucket | quoted =>>
<% endif %>
    REPORTS: ciintel-reports
    GIT_DEPTH: "200" # back to the last recorded commit, so that the gate sees deleted and moved tests
  before_script:
    - command -v pipx || { apt-get update -qq && apt-get install -y -qq git pipx; }
    # uv fetches the Python that this tool needs, where the project's image has another.
    - UV_TOOL_BIN_DIR=/usr/local/bin pipx run uv tool install --python <<= python =>> "$CIINTEL_SOURCE"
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
      # A change's failed tests are for the gate to judge.<<= " To split the tests, give this job `parallel`." if stack.is_known else "" =>>
      ciintel-analytics run --reports "$REPORTS" --metadata shard="$CI_JOB_NAME" ${CI_MERGE_REQUEST_IID:+--gate-later} \
<% if stack.is_known %>
        --retries 2 --shards "${CI_NODE_TOTAL:-1}" --shard "${CI_NODE_INDEX:-1}" \
<% endif %>
        -- <<= stack.test | indent(6) =>>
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
