-- Which runs can a plan learn from? A run is `thinned` if a plan left tests out of it, and `unfinished` if it lacks
-- some of its plan's shards.
-- One row per run, in order.
-- Columns: those of wanted_runs, tests, thinned, unfinished.
WITH marks AS (
    SELECT
        run_key,
        count(*) FILTER (key = $plan_key)
            < max(TRY_CAST(regexp_extract(value, '/([0-9]+) ', 1) AS INTEGER)) FILTER (key = $plan_key) AS unfinished
    FROM metadata_facts
    GROUP BY ALL
)
SELECT
    r.*,
    coalesce(tests, 0) AS tests,
    unfinished IS true OR run_key IN (FROM thinned_runs) AS thinned,
    unfinished IS true AS unfinished
FROM wanted_runs AS r
LEFT JOIN run_totals USING (run_key)
LEFT JOIN marks USING (run_key)
ORDER BY run_order
