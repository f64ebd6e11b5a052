-- What did the wanted tests do in the wanted runs?
-- One row per result.
-- Columns: run_key, test_key, status, flaky, attempts, duration_ms, score, tokens, message.
SELECT run_key, test_key, CAST(status AS VARCHAR) AS status, flaky, attempts, duration_ms, score, tokens, message
FROM result_facts
WHERE test_key IN (SELECT test_key FROM wanted_tests) AND run_key IN (SELECT run_key FROM wanted_runs)
