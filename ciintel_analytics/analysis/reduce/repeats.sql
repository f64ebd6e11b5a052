-- How did the attempts of each result that has several go? A trial is an attempt that no retry replaced, in its own
-- report or in a later attempt of the build.
-- One row per such result in the wanted runs.
-- Columns: run_key, test_key, attempts, failed_attempts; more_trials and more_failures (failed trials), both beyond
--   the one that the result's status stands for; trial_tokens and trial_cost (of a mean trial); skipped_trials.
WITH marked AS (
    SELECT
        run_key, test_key, status, verdict, trial, tokens, cost, status <> 'skipped' AS ran,
        build_attempt = max(CASE WHEN verdict <> 'skipped' AND status <> 'skipped' THEN build_attempt END)
            OVER (PARTITION BY run_key, test_key) AND verdict IS NOT NULL AS decides
    FROM attempt_facts
    WHERE run_key IN (SELECT run_key FROM wanted_runs)
),
judged AS (
    SELECT *, decides AND ran AND verdict <> 'skipped' AS is_trial FROM marked
)
SELECT
    run_key,
    test_key,
    count(CASE WHEN ran THEN 1 END) AS attempts,
    count(CASE WHEN ran AND status <> 'passed' THEN 1 END) AS failed_attempts,
    greatest(count(CASE WHEN is_trial THEN 1 END) - 1, 0) AS more_trials,
    greatest(count(CASE WHEN is_trial AND status <> 'passed' AND verdict <> 'passed' THEN 1 END) - 1, 0) AS more_failures,
    avg(CASE WHEN is_trial THEN tokens END) AS trial_tokens,
    round(avg(CASE WHEN is_trial THEN cost END), 12) AS trial_cost,
    count(CASE WHEN decides AND NOT ran THEN trial END) AS skipped_trials
FROM judged
GROUP BY run_key, test_key
HAVING count(CASE WHEN ran THEN 1 END) > 0
