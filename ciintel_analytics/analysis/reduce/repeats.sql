-- How did the attempts of each result that has several go? A trial is an attempt that no retry replaced.
-- One row per such result in the wanted runs.
-- Columns: run_key, test_key, attempts, failed_attempts, trials, failed_trials.
SELECT
    run_key,
    test_key,
    count(*) AS attempts,
    count(CASE WHEN status <> 'passed' THEN 1 END) AS failed_attempts,
    count(verdict) AS trials,
    count(CASE WHEN status <> 'passed' THEN verdict END) AS failed_trials
FROM attempt_facts
WHERE status <> 'skipped' AND run_key IN (SELECT run_key FROM wanted_runs)
GROUP BY run_key, test_key
