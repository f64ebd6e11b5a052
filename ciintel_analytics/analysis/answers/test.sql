-- What happened to this test?
-- One row per matching test and run, newest first in git order.
-- Columns: classname, name, suite, variant, run, commit_sha, branch, started_at, status, flaky, attempts,
--   duration_ms, score, tokens, message, run_id, test_id, trials, passed_trials, cost.
SELECT
    classname, name, suite, variant, run, commit_sha, branch, started_at, status, flaky, attempts, duration_ms,
    score, tokens, message, run_id, test_id, trials, passed_trials, cost
FROM test_results
JOIN wanted_tests USING (test_key)
JOIN wanted_runs USING (run_key)
WHERE $since IS NULL OR started_at >= $since
ORDER BY run_order DESC, classname, name, test_id
