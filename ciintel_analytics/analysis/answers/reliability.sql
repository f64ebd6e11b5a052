-- How often does a task pass at least once in k trials (pass@k), and every time (pass^k)? Both are the unbiased
-- estimates, averaged over the tasks with k trials or more. Standard errors treat each task as one observation.
-- One row per suite, variant and k, for as long as half of the tasks have k trials, up to 100.
-- Columns: suite, variant, k, pass_any_k, pass_any_k_se, pass_all_k, pass_all_k_se, tasks, runs, drop, trials_needed.
WITH trial_counts AS (
    SELECT series, trials, passes, count(*) AS tasks FROM pooled_tasks GROUP BY ALL
),
estimates AS (
    SELECT
        series, k, tasks,
        lgamma(trials + 1) - lgamma(trials - k + 1) AS draws,
        CASE WHEN trials - passes < k THEN 1
            ELSE 1 - exp(lgamma(trials - passes + 1) - lgamma(trials - passes - k + 1) - draws) END AS any_k,
        CASE WHEN passes < k THEN 0 ELSE exp(lgamma(passes + 1) - lgamma(passes - k + 1) - draws) END AS all_k
    FROM trial_counts
    JOIN range(1, 101) AS ks (k) ON k <= trials
),
means AS (
    SELECT
        series, k,
        sum(tasks) AS n,
        sum(tasks * any_k) / n AS any_mean,
        sum(tasks * all_k) / n AS all_mean,
        sum(tasks * any_k * any_k) / n AS any_square,
        sum(tasks * all_k * all_k) / n AS all_square
    FROM estimates
    GROUP BY series, k
    QUALIFY 2 * n >= max(n) OVER (PARTITION BY series)
)
SELECT
    suite, variant, k,
    round(any_mean, 10) AS pass_any_k,
    round(sqrt(greatest(any_square - any_mean * any_mean, 0) / nullif(n - 1, 0)), 6) AS pass_any_k_se,
    round(all_mean, 10) AS pass_all_k,
    round(sqrt(greatest(all_square - all_mean * all_mean, 0) / nullif(n - 1, 0)), 6) AS pass_all_k_se,
    n AS tasks, runs, CAST($drop AS DOUBLE) AS drop, trials_needed
FROM means
JOIN pools USING (series)
ORDER BY suite, variant, k
