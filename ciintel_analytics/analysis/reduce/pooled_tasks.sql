-- How did each task do over the runs that repeat one another? A replay from a cache is no trial.
-- One row per series and task that ran.
-- Columns: series, test_key, trials, passes; score, tokens and cost (of a mean trial).
WITH results AS (
    SELECT
        p.series, coalesce(a.test_key, r.test_key) AS test_key, score,
        1 + coalesce(more_trials, 0) AS tries,
        CAST(status = 'passed' AS INTEGER) + coalesce(more_trials - more_failures, 0) AS passed,
        coalesce(trial_tokens, tokens) AS tokens,
        coalesce(trial_cost, cost) AS cost
    FROM result_facts AS r
    JOIN pooled_runs AS p ON p.run_key = r.run_key
    LEFT JOIN repeats AS t ON t.run_key = r.run_key AND t.test_key = r.test_key
    LEFT JOIN aliases AS a ON a.own_key = r.test_key
    WHERE status <> 'skipped' AND NOT cached
)
SELECT
    series, test_key, sum(tries) AS trials, sum(passed) AS passes,
    round(sum(score * tries) / sum(CASE WHEN score IS NOT NULL THEN tries END), 9) AS score,
    round(sum(tokens * tries) / sum(CASE WHEN tokens IS NOT NULL THEN tries END), 3) AS tokens,
    round(sum(cost * tries) / sum(CASE WHEN cost IS NOT NULL THEN tries END), 9) AS cost
FROM results
GROUP BY series, test_key
