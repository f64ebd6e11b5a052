-- Which modules that failed to load, as tests of the class `$made_up`, did load in a later attempt of the build? That
-- attempt ran the module's tests, or was of the same job.
-- One row per run and such test.
-- Columns: run_key, test_id.
WITH tried AS (
    SELECT run_key, test_id, classname, name, job, max(build_attempt) AS build_attempt
    FROM (SELECT part_key, test_key FROM run_attempts)
    JOIN parts USING (part_key)
    JOIN test_facts USING (test_key)
    GROUP BY ALL
),
failures AS (
    SELECT
        run_key, test_id,
        EXISTS (FROM parts AS p WHERE p.run_key = f.run_key AND p.build_attempt > f.build_attempt AND p.job = f.job)
        OR EXISTS (
            FROM tried AS t
            WHERE t.run_key = f.run_key AND t.build_attempt > f.build_attempt
                AND starts_with(t.classname || '.', f.name || '.')
        ) AS is_over
    FROM tried AS f
    WHERE classname = $made_up
)
SELECT run_key, test_id FROM failures GROUP BY ALL HAVING bool_and(is_over)
