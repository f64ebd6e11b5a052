-- What does one side of a gate or a comparison hold?
-- One row per result of the wanted runs, in no order. Tokens and cost are those of a mean trial.
-- Columns: run_key, suite, variant, test_id, classname, name, title, file, status, flaky, golden, duration_ms,
--   score, tokens, cost, message, attempts, failed_attempts, trials, failed_trials, skipped_trials.
SELECT
    run_key, suite, variant, test_id, classname, name, title, file, status, flaky, golden, duration_ms, score,
    coalesce(trial_tokens, tokens) AS tokens,
    coalesce(trial_cost, cost) AS cost,
    message,
    coalesce(attempts, 1) AS attempts,
    coalesce(failed_attempts, CAST(status IN ('failed', 'error') AS BIGINT)) AS failed_attempts,
    1 + coalesce(more_trials, 0) AS trials,
    CAST(status IN ('failed', 'error') AS BIGINT) + coalesce(more_failures, 0) AS failed_trials,
    coalesce(skipped_trials, 0) AS skipped_trials
FROM wanted_results
JOIN wanted_runs USING (run_key)
JOIN test_facts USING (test_key)
LEFT JOIN repeats USING (run_key, test_key)
