-- What did the wanted tests do in the wanted runs?
-- One row per result.
-- Columns: run_key, test_key, status, flaky, attempts, duration_ms, score, tokens, cost, message, trials (that ran),
--   passed_trials.
WITH named AS (
    SELECT test_key, test_key AS own_key FROM wanted_tests
    UNION ALL
    SELECT test_key, own_key FROM aliases WHERE test_key IN (SELECT test_key FROM wanted_tests)
)
SELECT
    r.run_key, n.test_key, CAST(status AS VARCHAR) AS status, flaky, r.attempts, duration_ms, score, tokens, cost, message,
    CAST(status <> 'skipped' AS INTEGER) + coalesce(more_trials, 0) AS trials,
    CAST(status = 'passed' AS INTEGER) + coalesce(more_trials - more_failures, 0) AS passed_trials
FROM result_facts AS r
JOIN named AS n ON n.own_key = r.test_key
LEFT JOIN repeats AS p ON p.run_key = r.run_key AND p.test_key = r.test_key
WHERE r.run_key IN (SELECT run_key FROM wanted_runs)
