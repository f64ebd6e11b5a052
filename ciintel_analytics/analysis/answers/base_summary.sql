-- What is the base's history like as a whole? Dispersion is 1 where tests flake independently, and more where
-- they have bad runs together. It compares the steps in a run's number of flakes with the flips behind them.
-- One row.
-- Columns: runs (outside incidents), incident_runs, noisy, dispersion, reference_key.
WITH flakes AS (
    SELECT first_slot, last_slot FROM episodes WHERE NOT is_break
),
flips AS (
    SELECT slot, sum(change) AS step, count(*) AS flips
    FROM (SELECT first_slot AS slot, 1 AS change FROM flakes UNION ALL SELECT last_slot + 1, -1 FROM flakes)
    JOIN timeline USING (slot)
    WHERE NOT incident AND NOT surge AND counted > 1
    GROUP BY ALL
)
SELECT
    count(*) FILTER (NOT incident AND executed > 0) AS runs,
    count(*) FILTER (incident) AS incident_runs,
    bool_or(noisy) AS noisy,
    (SELECT coalesce(sum(step * step) / sum(flips), 1) FROM flips) AS dispersion,
    (SELECT run_key FROM reference_run) AS reference_key
FROM timeline
