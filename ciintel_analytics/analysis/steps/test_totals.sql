-- How often did each test run, and does it still exist? It is gone once it has been absent for five times its
-- usual gap between runs.
-- One row per series and test.
-- Columns: series, test_key, runs, passes (runs with a passed attempt), red_runs, last_slot, gone.
WITH totals AS (
    SELECT
        series,
        test_key,
        CAST(sum(runs) AS INTEGER) AS runs,
        CAST(coalesce(sum(runs) FILTER (NOT failing), 0) AS INTEGER) AS passes,
        CAST(coalesce(sum(runs) FILTER (red), 0) AS INTEGER) AS red_runs,
        sum(last_slot - first_slot + 1) AS present,
        min(first_slot) AS first_slot,
        max(last_slot) AS last_slot
    FROM counted_spans
    GROUP BY ALL
)
SELECT
    t.series, test_key, runs, passes, red_runs, t.last_slot,
    z.counted - a.counted >= 5 * (t.last_slot - first_slot + 1) / present AS gone
FROM totals AS t
JOIN timeline AS a ON a.slot = t.last_slot
JOIN timeline AS z ON z.slot = a.last_slot
