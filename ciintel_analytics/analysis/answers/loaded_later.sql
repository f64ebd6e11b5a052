-- Which modules that failed to load, as tests of the class `$made_up`, did load in a later attempt of the build?
-- One row per run and such test.
-- Columns: run_key, test_id.
WITH tried AS (
    SELECT run_key, test_id, classname, name, max(build_attempt) AS build_attempt
    FROM (SELECT part_key, test_key FROM run_attempts)
    JOIN parts USING (part_key)
    JOIN test_facts USING (test_key)
    GROUP BY ALL
)
SELECT f.run_key, f.test_id
FROM tried AS f
SEMI JOIN tried AS t
    ON t.run_key = f.run_key AND t.build_attempt > f.build_attempt AND starts_with(t.classname || '.', f.name || '.')
WHERE f.classname = $made_up
