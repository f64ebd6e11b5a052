-- What does each run add up to, with its trials counted?
-- One row per run that has a result.
-- Columns: those of run_totals, trials (that ran), passed_trials.
WITH further AS (
    SELECT run_key, sum(more_trials) AS trials, sum(more_trials - more_failures) AS passes FROM repeats GROUP BY run_key
)
SELECT t.*, t.passed + t.failed + coalesce(f.trials, 0) AS trials, t.passed + coalesce(f.passes, 0) AS passed_trials
FROM run_totals AS t
LEFT JOIN further AS f ON f.run_key = t.run_key
