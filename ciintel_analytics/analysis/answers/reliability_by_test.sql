-- How many of its trials did each task pass? The interval is Wilson's 95%, and tokens and cost are per trial.
-- One row per suite, variant and task. Those whose results vary most come first, and then those that never pass.
-- Columns: suite, variant, classname, name, passes, trials, pass_rate, rate_low, rate_high, score, tokens, cost, test_id.
WITH rated AS (
    SELECT
        *,
        passes / trials AS pass_rate,
        (passes + 1.9208) / (trials + 3.8416) AS centre,
        1.96 * sqrt(passes * (1 - pass_rate) + 0.9604) / (trials + 3.8416) AS margin
    FROM pooled_tasks
)
SELECT
    suite, variant, classname, name, passes, trials, pass_rate,
    round(greatest(centre - margin, 0), 9) AS rate_low,
    round(least(centre + margin, 1), 9) AS rate_high,
    score, tokens, cost, test_id
FROM rated
JOIN pools USING (series)
JOIN test_facts USING (test_key)
ORDER BY suite, variant, round(pass_rate * (1 - pass_rate), 9) DESC, pass_rate, classname, name, test_id
