-- Did selection save time, and which failures did it miss? A run is full if it ran more than the selection and
-- at least half as many tests as any other run that bears on the change, and followed no budget. Shares come from the
-- largest full run.
-- One row per change, newest first.
-- Columns: base_sha, head_sha, branch, started_at, selected, test_share, time_share, full_run, caught, missed,
--   never_ran, flaked, missed_tests, never_ran_tests, flaked_tests.
WITH picked AS (
    SELECT DISTINCT head_sha, test_id, true AS picked FROM selected_tests
),
results AS (
    SELECT
        r.head_sha, r.run_key, r.run_order, own, test_id, name, red, flaky, duration_ms,
        coalesce(picked, false) AS picked
    FROM selection_runs AS r
    JOIN selection_results USING (run_key)
    JOIN test_facts USING (test_key)
    LEFT JOIN picked USING (head_sha, test_id)
),
full_runs AS (
    SELECT
        head_sha, run_key, own, run_order,
        count(*) AS tests,
        count(*) FILTER (picked) / count(*) AS test_share,
        coalesce(sum(duration_ms) FILTER (picked), 0) / nullif(sum(duration_ms), 0) AS time_share
    FROM results
    WHERE run_key NOT IN (SELECT run_key FROM metadata_facts WHERE key = $left_out_key)
    GROUP BY head_sha, run_key, own, run_order
    QUALIFY test_share < 1 AND 2 * tests >= max(tests) OVER (PARTITION BY head_sha)
),
shares AS (
    SELECT head_sha, test_share, round(time_share, 9) AS time_share, own AS full_run
    FROM full_runs
    QUALIFY row_number() OVER (PARTITION BY head_sha ORDER BY own DESC, tests DESC, run_order DESC) = 1
),
outcomes AS (
    SELECT
        head_sha, name, test_id, picked,
        bool_or(red AND f.run_key IS NOT NULL) AS failed,
        bool_or(flaky) AS flaked
    FROM results AS r
    LEFT JOIN full_runs AS f USING (head_sha, run_key)
    WHERE r.own
    GROUP BY ALL
),
verdicts AS (
    SELECT
        head_sha,
        count(*) FILTER (failed AND picked) AS caught,
        list(name ORDER BY name) FILTER (failed AND NOT picked) AS missed_tests,
        list(name ORDER BY name) FILTER (flaked AND picked) AS flaked_tests
    FROM outcomes
    GROUP BY ALL
),
entries AS (
    SELECT head_sha, package, selected, count(o.test_id) > 0 AS ran
    FROM selected_tests
    LEFT JOIN outcomes AS o USING (head_sha, test_id)
    GROUP BY ALL
),
chosen AS (
    SELECT head_sha, count(*) AS selected, list(selected ORDER BY package, selected) FILTER (NOT ran) AS never_ran_tests
    FROM entries
    GROUP BY ALL
),
builds AS (
    SELECT head_sha, min(branch) AS branch, min(started_at) AS started_at, max(run_order) AS run_order
    FROM selection_runs
    WHERE own
    GROUP BY ALL
)
SELECT
    base_sha, head_sha, branch, started_at,
    coalesce(selected, 0) AS selected,
    test_share, time_share,
    coalesce(full_run, false) AS full_run,
    CASE WHEN full_run THEN caught END AS caught,
    CASE WHEN full_run THEN coalesce(len(missed_tests), 0) END AS missed,
    coalesce(len(never_ran_tests), 0) AS never_ran,
    coalesce(len(flaked_tests), 0) AS flaked,
    coalesce(missed_tests, []) AS missed_tests,
    coalesce(never_ran_tests, []) AS never_ran_tests,
    coalesce(flaked_tests, []) AS flaked_tests
FROM (SELECT head_sha, max(base_sha) AS base_sha FROM selection_facts WHERE head_sha IS NOT NULL GROUP BY ALL)
LEFT JOIN chosen USING (head_sha)
LEFT JOIN shares USING (head_sha)
LEFT JOIN verdicts USING (head_sha)
LEFT JOIN builds USING (head_sha)
WHERE ($since IS NULL OR started_at >= $since)
    AND (run_order IS NOT NULL OR ($suite IS NULL AND $variant IS NULL AND $branch = '*'))
ORDER BY run_order DESC NULLS FIRST, head_sha
