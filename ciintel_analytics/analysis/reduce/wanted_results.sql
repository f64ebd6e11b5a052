-- What are the results of the wanted runs?
-- One row per result.
-- Columns: run_key, test_key, status, flaky, golden, duration_ms, score, tokens, cost, message.
SELECT run_key, test_key, CAST(status AS VARCHAR) AS status, flaky, golden, duration_ms, score, tokens, cost, message
FROM result_facts
WHERE run_key IN (SELECT run_key FROM wanted_runs)
