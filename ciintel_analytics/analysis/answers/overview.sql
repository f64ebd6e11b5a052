-- What does the history hold, at a glance?
-- One row per suite and variant.
-- Columns: suite, variant, runs, results, first_run_at, last_run_at, pass_rate (of the newest run, on the default
--   branch if there is one).
SELECT
    suite, variant,
    count(*) AS runs,
    coalesce(sum(tests), 0) AS results,
    min(started_at) AS first_run_at,
    max(started_at) AS last_run_at,
    arg_max(passed_trials / nullif(trials, 0), (mainline, run_order)) AS pass_rate
FROM wanted_runs
LEFT JOIN run_trials USING (run_key)
GROUP BY ALL
ORDER BY suite, variant
