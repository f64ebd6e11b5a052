-- What did the most eventful tests do in each of the last `$runs` runs? With `$golden`, the golden tests instead.
-- One row per series, test and run, for at most `$tests` tests.
-- Columns: suite, variant, classname, name, rank, position, run, commit_sha, started_at, outcome.
WITH recent AS (
    SELECT *, slot - min(slot) OVER (PARTITION BY series) + 1 AS position
    FROM timeline
    WHERE $since IS NULL OR started_at >= $since
    QUALIFY slot > last_slot - $runs
),
oldest AS (
    SELECT series, min(slot) AS oldest FROM recent GROUP BY ALL
),
shown_spans AS (
    SELECT s.*, greatest(first_slot, oldest) AS from_slot
    FROM spans AS s
    JOIN oldest USING (series)
    WHERE last_slot >= oldest
        AND (NOT $golden OR (series, test_key) IN (SELECT (series, test_key) FROM golden_tests))
        AND ($name IS NULL OR test_key IN (SELECT test_key FROM wanted_tests))
),
starts AS (
    SELECT
        s.series, test_key,
        count(*) FILTER ((failing OR mixed) AND after_clean AND NOT incident) AS starts,
        bool_or(red) AS red
    FROM shown_spans AS s
    LEFT JOIN recent ON slot = first_slot
    GROUP BY ALL
),
ranked AS (
    SELECT
        series, test_key, classname, name,
        row_number() OVER (ORDER BY starts DESC, red DESC, classname, name, test_id, series) AS rank
    FROM starts
    JOIN test_facts USING (test_key)
    QUALIFY rank <= $tests AND (starts > 0 OR $golden OR $name IS NOT NULL OR max(starts) OVER () = 0)
)
SELECT
    suite, variant, classname, name, rank, position, run, commit_sha, started_at,
    CASE
        WHEN failing IS NULL THEN 'did not run'
        WHEN incident AND (failing OR mixed) THEN 'incident'
        WHEN failing THEN 'failed'
        WHEN mixed THEN 'flaky'
        ELSE 'passed'
    END AS outcome
FROM ranked AS k
JOIN recent AS r USING (series)
LEFT JOIN shown_spans AS s
    ON s.series = k.series AND s.test_key = k.test_key AND r.slot BETWEEN s.from_slot AND s.last_slot
ORDER BY rank, position
