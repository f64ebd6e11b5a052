-- Which runs can a plan learn from? A run is `thinned` if a plan left tests out of it, and `unfinished` if it lacks
-- some of its plan's shards.
-- One row per run, in order.
-- Columns: those of wanted_runs, tests, thinned, unfinished.
WITH marks AS (
    SELECT
        run_key,
        bool_or(key = $left_out_key) AS left_out,
        count(*) FILTER (key = $plan_key)
            < max(TRY_CAST(regexp_extract(value, '/([0-9]+) ', 1) AS INTEGER)) FILTER (key = $plan_key) AS unfinished
    FROM metadata_facts
    GROUP BY ALL
),
recorded AS (
    SELECT head_sha, suite, max(chosen) AS chosen
    FROM (SELECT head_sha, suite, strategy, count(*) AS chosen FROM selection_facts WHERE suite IS NOT NULL GROUP BY ALL)
    GROUP BY ALL
)
SELECT
    r.*,
    coalesce(tests, 0) AS tests,
    left_out IS true OR unfinished IS true OR (tests <= 1.1 * chosen) IS true AS thinned,
    unfinished IS true AS unfinished
FROM wanted_runs AS r
LEFT JOIN run_totals USING (run_key)
LEFT JOIN marks USING (run_key)
LEFT JOIN recorded AS p ON p.head_sha = r.commit_sha AND p.suite = r.suite
ORDER BY run_order
