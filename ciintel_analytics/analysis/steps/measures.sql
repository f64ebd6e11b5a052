-- What value did each measure have for each task in each run? `merit` is the value on a scale where more is better and
-- noise does not grow with size. `least_step` is the smallest change of merit that counts: 0.05, or a fifth more tokens
-- or cost.
-- One row per run, task and measure that has a value.
-- Columns: series, slot, test_key, trials, measure, value, merit, least_step.
SELECT
    *,
    CASE WHEN measure IN ('tokens', 'cost') THEN -ln(value) ELSE value END AS merit,
    CASE WHEN measure IN ('tokens', 'cost') THEN ln(1.2) ELSE 0.05 END AS least_step
FROM measured_results
UNPIVOT (value FOR measure IN (pass_rate, score, tokens, cost))
WHERE value > 0 OR measure IN ('pass_rate', 'score')
