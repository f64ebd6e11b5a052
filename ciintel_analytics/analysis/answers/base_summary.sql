-- What is each series' history like as a whole? Dispersion is 1 where tests flake independently, and more where they
-- have bad runs together. It compares the steps in a run's number of flakes with the flips behind them.
-- One row per series.
-- Columns: variant, runs (outside incidents), incident_runs, noisy, dispersion, reference_key, builds_since (its last
--   run), returns (after a build that lacked it) and presence (the share of builds since its first), over the last 100.
WITH flakes AS (
    SELECT first_slot, last_slot FROM episodes WHERE NOT is_break
),
flips AS (
    SELECT series, slot, sum(change) AS step, count(*) AS flips
    FROM (SELECT first_slot AS slot, 1 AS change FROM flakes UNION ALL SELECT last_slot + 1, -1 FROM flakes)
    JOIN timeline USING (slot)
    WHERE NOT incident AND NOT surge
    GROUP BY ALL
),
dispersions AS (
    SELECT series, sum(step * step) / sum(flips) AS dispersion
    FROM flips
    WHERE slot - 1 IN (SELECT slot FROM line)
    GROUP BY ALL
),
aged AS (
    SELECT series, dense_rank() OVER (ORDER BY build DESC) - 1 AS age FROM builds
),
habits AS (
    SELECT series, min(age) AS builds_since, count(*) FILTER (gap > 1) AS returns, count(*) / (max(age) + 1) AS presence
    FROM (SELECT *, lead(age) OVER (PARTITION BY series ORDER BY age) - age AS gap FROM aged WHERE age < 100)
    GROUP BY ALL
),
counted AS (
    SELECT
        series, variant,
        count(*) FILTER (NOT incident AND executed > 0) AS runs,
        count(*) FILTER (incident) AS incident_runs,
        bool_or(noisy) AS noisy
    FROM timeline
    GROUP BY ALL
)
SELECT
    variant, runs, incident_runs, noisy, coalesce(dispersion, 1) AS dispersion, run_key AS reference_key,
    coalesce(builds_since, 100) AS builds_since, coalesce(returns, 0) AS returns, coalesce(presence, 0) AS presence
FROM counted
LEFT JOIN dispersions USING (series)
LEFT JOIN reference_runs USING (series)
LEFT JOIN habits USING (series)
ORDER BY variant
