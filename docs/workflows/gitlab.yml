# Written by `ciintel-analytics init`. Runs the tests, gates each merge request, and reports on a schedule.
.ciintel:
  image: python:3.15
  variables:
    CIINTEL_SOURCE: "git+https://example.com/ciintel-analytics@COMMIT"
    REPORTS: ciintel-reports
    GIT_DEPTH: "200" # back to the last recorded commit, so that the gate sees deleted and moved tests
  before_script:
    - command -v pipx || { apt-get update -qq && apt-get install -y -qq git pipx; }
    # uv fetches the Python that this tool needs, where the project's image has another.
    - UV_TOOL_BIN_DIR=/usr/local/bin pipx run uv tool install --python 3.15 "$CIINTEL_SOURCE"
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

# The history is made from past pipelines' artifacts, with their re-runs. The cache only saves downloading them again.
.ciintel-cache:
  cache:
    key: ciintel-history
    paths: [.ciintel]
    when: always

ciintel-test-pytest:
  extends: .ciintel
  stage: test
  image: "python:3.15"
  script:
    - |
      # First, so that a job that dies still shows.
      export REPORTS="$REPORTS/$CI_JOB_ID"
      mkdir -p "$REPORTS"
      ciintel-analytics metadata --skip-diffs --metadata shard="$CI_JOB_NAME" > "$REPORTS/run.json"
    - "python -m pip install -e . pytest"
    - |
      # A change's failed tests are for the gate to judge. To split the tests, give this job `parallel`.
      ciintel-analytics run --reports "$REPORTS" --metadata shard="$CI_JOB_NAME" ${CI_MERGE_REQUEST_IID:+--gate-later} \
        --retries 2 --shards "${CI_NODE_TOTAL:-1}" --shard "${CI_NODE_INDEX:-1}" \
        -- python -m pytest
  artifacts:
    when: always
    paths: [ciintel-reports]
    expire_in: 90 days

ciintel-gate:
  extends: [.ciintel, .ciintel-cache]
  stage: .post
  needs: [ciintel-test-pytest]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  script:
    - ciintel-analytics fetch gitlab --since 30d --artifact 'ciintel-test-*'
    - ciintel-analytics gate --current "$REPORTS" --comment

ciintel-report:
  extends: [.ciintel, .ciintel-cache]
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - ciintel-analytics fetch gitlab --since 30d --artifact 'ciintel-test-*'
    - ciintel-analytics report --output ciintel-report.html
  artifacts:
    paths: [ciintel-report.html]
