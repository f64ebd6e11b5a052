-- How many tasks passed how many of their trials?
-- One row per series, number of trials and number of passes.
-- Columns: series, trials, passes, tasks.
WITH tasks AS (
    SELECT p.series, count(*) AS trials, count(CASE WHEN a.status = 'passed' THEN 1 END) AS passes
    FROM attempt_records AS a
    JOIN pooled_runs AS p ON p.run_key = a.run_key
    LEFT JOIN aliases AS n ON n.own_key = a.test_key
    WHERE a.verdict IS NOT NULL AND a.status <> 'skipped' AND NOT a.cached
    GROUP BY p.series, coalesce(n.test_key, a.test_key)
)
SELECT series, trials, passes, count(*) AS tasks
FROM tasks
GROUP BY series, trials, passes
