-- Which tests did the `recent_runs` hold, and how long do they take? A run is whole if no plan thinned it and it
-- holds half of those tests. The time is the median of a test's newest ten that were not replayed from a cache.
-- One row per variant and test.
-- Columns: variant, test_key, age (of the newest run that held it), whole_runs_since (the whole runs after that),
--   golden and skipped (in that run), median_ms.
WITH held AS (
    SELECT
        l.variant, l.age, r.test_key, r.golden,
        r.status = 'skipped' AS skipped,
        CASE WHEN r.status <> 'skipped' AND NOT r.cached THEN r.duration_ms END AS ms
    FROM result_facts AS r
    JOIN recent_runs AS l ON l.run_key = r.run_key
),
tests AS (
    SELECT
        variant, test_key,
        min(age) AS age,
        min(CASE WHEN golden THEN age END) AS golden_age,
        min(CASE WHEN NOT skipped THEN age END) AS ran_age
    FROM held
    GROUP BY variant, test_key
),
timed AS (
    SELECT variant, test_key, ms, row_number() OVER (PARTITION BY variant, test_key ORDER BY age) AS nth
    FROM held
    WHERE ms IS NOT NULL
),
medians AS (
    SELECT variant, test_key, percentile_cont(0.5) WITHIN GROUP (ORDER BY ms) AS median_ms
    FROM timed
    WHERE nth <= 10
    GROUP BY variant, test_key
),
since AS (
    SELECT
        l.variant, l.age,
        count(CASE WHEN NOT l.thinned AND 2 * l.tests >= k.known THEN 1 END) OVER (
            PARTITION BY l.variant ORDER BY l.age ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS whole_runs_since
    FROM recent_runs AS l
    JOIN (SELECT variant, count(*) AS known FROM tests GROUP BY variant) AS k ON k.variant = l.variant
)
SELECT
    t.variant, t.test_key, t.age, s.whole_runs_since,
    coalesce(t.golden_age = t.age, false) AS golden,
    coalesce(t.ran_age > t.age, true) AS skipped,
    m.median_ms
FROM tests AS t
JOIN since AS s ON s.variant = t.variant AND s.age = t.age
LEFT JOIN medians AS m ON m.variant = t.variant AND m.test_key = t.test_key
