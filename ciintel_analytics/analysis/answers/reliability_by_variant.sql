-- Which variant does best? The 95% intervals treat each task as one observation, since its trials are alike. Tokens and
-- cost are per trial.
-- One row per suite and variant, the best pass rate first.
-- Columns: suite, variant, pass_rate, rate_low, rate_high, all_pass_rate, score, score_low, score_high, tokens, cost,
--   tasks, trials, runs, drop, trials_needed.
WITH tasks AS (
    SELECT *, sum(passes) OVER (PARTITION BY series) / sum(trials) OVER (PARTITION BY series) AS pass_rate FROM pooled_tasks
),
summed AS (
    SELECT
        series, pass_rate,
        1.96 * stddev_samp(passes - pass_rate * trials) * sqrt(count(*)) / sum(trials) AS margin,
        avg(CAST(passes = trials AS INTEGER)) AS all_pass_rate,
        avg(score) AS score,
        1.96 * stddev_samp(score) / sqrt(count(score)) AS score_margin,
        min(score) >= 0 AND max(score) <= 1 AS out_of_one,
        weighted_avg(tokens, trials) AS tokens,
        weighted_avg(cost, trials) AS cost,
        count(*) AS tasks,
        sum(trials) AS trials
    FROM tasks
    GROUP BY ALL
)
SELECT
    suite, variant, pass_rate,
    round(pass_rate - CASE WHEN margin > pass_rate THEN pass_rate ELSE margin END, 9) AS rate_low,
    round(pass_rate + CASE WHEN margin > 1 - pass_rate THEN 1 - pass_rate ELSE margin END, 9) AS rate_high,
    all_pass_rate,
    round(score, 9) AS score,
    round(CASE WHEN out_of_one AND score_margin > summed.score THEN 0 ELSE summed.score - score_margin END, 9) AS score_low,
    round(CASE WHEN out_of_one AND score_margin > 1 - summed.score THEN 1 ELSE summed.score + score_margin END, 9) AS score_high,
    round(tokens, 3) AS tokens,
    round(cost, 9) AS cost,
    tasks, trials, runs, CAST($drop AS DOUBLE) AS drop, trials_needed
FROM summed
JOIN pools USING (series)
ORDER BY suite, pass_rate DESC, variant
