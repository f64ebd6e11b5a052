-- How did the attempts of each result that has several go? A trial is an attempt that no retry replaced, in its own
-- report or in a later attempt of the build.
-- One row per such result in the wanted runs.
-- Columns: run_key, test_key, attempts, failed_attempts; more_trials and more_failures (failed trials), both beyond
--   the one that the result's status stands for; trial_tokens and trial_cost (of a mean trial).
WITH marked AS (
    SELECT
        run_key, test_key, status, verdict, tokens, cost,
        verdict <> 'skipped' AND build_attempt
            = max(CASE WHEN verdict <> 'skipped' THEN build_attempt END) OVER (PARTITION BY run_key, test_key) AS is_trial
    FROM attempt_facts
    WHERE status <> 'skipped' AND run_key IN (SELECT run_key FROM wanted_runs)
)
SELECT
    run_key,
    test_key,
    count(*) AS attempts,
    count(CASE WHEN status <> 'passed' THEN 1 END) AS failed_attempts,
    greatest(count(CASE WHEN is_trial THEN 1 END) - 1, 0) AS more_trials,
    greatest(count(CASE WHEN is_trial AND status <> 'passed' AND verdict <> 'passed' THEN 1 END) - 1, 0) AS more_failures,
    avg(CASE WHEN is_trial THEN tokens END) AS trial_tokens,
    round(avg(CASE WHEN is_trial THEN cost END), 12) AS trial_cost
FROM marked
GROUP BY run_key, test_key
