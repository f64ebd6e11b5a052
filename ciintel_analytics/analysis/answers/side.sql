-- What does one side of a gate or a comparison hold?
-- One row per result of the wanted runs, in no order.
-- Columns: run_key, suite, variant, test_id, classname, name, title, file, status, flaky, golden, duration_ms,
--   score, tokens, message, attempts, failed_attempts, trials, failed_trials.
SELECT
    run_key, suite, variant, test_id, classname, name, title, file, status, flaky, golden, duration_ms, score,
    tokens, message,
    coalesce(attempts, 1) AS attempts,
    coalesce(failed_attempts, CAST(status IN ('failed', 'error') AS BIGINT)) AS failed_attempts,
    coalesce(trials, 1) AS trials,
    coalesce(failed_trials, CAST(status IN ('failed', 'error') AS BIGINT)) AS failed_trials
FROM wanted_results
JOIN wanted_runs USING (run_key)
JOIN test_facts USING (test_key)
LEFT JOIN repeats USING (run_key, test_key)
