-- Which tests can a plan choose from? Those of the `recent_runs`, less the ones that `$gone_after` whole runs lacked.
-- One row per test, under the newest name that those runs give it.
-- Columns: test_key, lasting_key (that of its newest name of all), test_id, classname, name, file, title, golden,
--   skipped, median_ms (over the variants), missed (the last whole run lacked it).
WITH tests AS (
    SELECT
        r.test_key, coalesce(a.test_key, r.test_key) AS lasting_key, test_id, classname, name, file, title,
        bool_or(golden) AS golden,
        bool_and(skipped) AS skipped,
        round(median(median_ms), 3) AS median_ms,
        min(whole_runs_since) > 0 AS missed,
        min(age) AS age
    FROM recent_tests AS r
    JOIN test_facts USING (test_key)
    LEFT JOIN aliases AS a ON a.own_key = r.test_key
    WHERE whole_runs_since < $gone_after
    GROUP BY ALL
)
SELECT * EXCLUDE (age)
FROM tests
QUALIFY row_number() OVER (PARTITION BY lasting_key ORDER BY age, test_key <> lasting_key, test_id) = 1
ORDER BY classname, name, test_id
