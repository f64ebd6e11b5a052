-- How many runs does each series have, and for how many of them does time stand in for git order?
-- One row per series.
-- Columns: label, runs, by_time.
SELECT
    concat_ws(' on ', suite, nullif(variant, '')) AS label,
    count(*) AS runs,
    count(*) FILTER (ordered_by = 'time') AS by_time
FROM wanted_runs
GROUP BY ALL
ORDER BY ALL
