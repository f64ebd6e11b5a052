-- How did each task do in those runs? Tokens and cost are those of a mean trial. A replay from a cache is left out.
-- One row per result that ran.
-- Columns: series, slot, test_key, trials, pass_rate, score, tokens, cost.
SELECT
    m.series, m.slot, coalesce(a.test_key, r.test_key) AS test_key,
    1 + coalesce(more_trials, 0) AS trials,
    (CAST(status = 'passed' AS DOUBLE) + coalesce(more_trials - more_failures, 0)) / (1 + coalesce(more_trials, 0))
        AS pass_rate,
    score,
    coalesce(trial_tokens, tokens) AS tokens,
    coalesce(trial_cost, cost) AS cost
FROM result_facts AS r
JOIN measured_runs AS m ON m.run_key = r.run_key
LEFT JOIN repeats AS p ON p.run_key = r.run_key AND p.test_key = r.test_key
LEFT JOIN aliases AS a ON a.own_key = r.test_key
WHERE status <> 'skipped' AND NOT cached
