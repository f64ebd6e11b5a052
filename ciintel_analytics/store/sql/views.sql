-- The public tables, which docs/tables.md describes.

CREATE VIEW runs AS
SELECT run_id, run, suite, variant, commit_sha, branch, started_at, pull_request, head_sha, fork_point
FROM run_facts;

CREATE VIEW tests AS
SELECT test_id, classname, name, file, title FROM test_facts;

CREATE VIEW results AS
SELECT
    run_id, test_id, classname, name, CAST(status AS VARCHAR) AS status, flaky, golden, duration_ms, score,
    tokens, attempts, cached, message, file
FROM result_facts
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key);

CREATE VIEW attempts AS
WITH numbered AS (
    SELECT
        run_key, test_key, 1 AS attempt, CAST(NULL AS INTEGER) AS trial, status, duration_ms, score, tokens, message
    FROM result_facts
    WHERE attempts = 1
    UNION ALL
    SELECT
        a.run_key, test_key,
        row_number() OVER (PARTITION BY a.run_key, test_key ORDER BY a.build_attempt, part_id, ordinal),
        trial, status, duration_ms, score, tokens, message
    FROM attempt_facts AS a
    JOIN parts USING (part_key)
)
SELECT run_id, test_id, attempt, trial, CAST(status AS VARCHAR) AS status, duration_ms, score, tokens, message
FROM numbered
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key);

CREATE VIEW run_errors AS
SELECT run_id, scope, message FROM standing_errors JOIN run_facts USING (run_key);

CREATE VIEW run_metadata AS
SELECT run_id, key, value FROM metadata_facts JOIN run_facts USING (run_key);

CREATE VIEW selections AS
SELECT * FROM selection_facts WHERE name IS NOT NULL;
