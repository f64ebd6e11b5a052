-- What did the wanted tests do in the wanted runs?
-- One row per result.
-- Columns: run_key, test_key, status, flaky, attempts, duration_ms, score, tokens, message.
WITH named AS (
    SELECT test_key, test_key AS own_key FROM wanted_tests
    UNION ALL
    SELECT test_key, own_key FROM aliases WHERE test_key IN (SELECT test_key FROM wanted_tests)
)
SELECT run_key, n.test_key, CAST(status AS VARCHAR) AS status, flaky, attempts, duration_ms, score, tokens, message
FROM result_facts AS r
JOIN named AS n ON n.own_key = r.test_key
WHERE run_key IN (SELECT run_key FROM wanted_runs)
