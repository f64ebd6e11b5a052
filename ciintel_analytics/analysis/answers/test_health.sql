-- How has each test that still runs been doing lately?
-- One row per test and variant.
-- Columns: suite, variant, test_id, classname, name, title, file, golden, flaky, red_runs and runs (of its current
--   period), quiet (runs since its last flake), broken, clean_runs (since it last failed an attempt).
WITH latest AS (
    SELECT series, test_key, max(last_slot) AS failed_slot FROM episodes GROUP BY ALL
),
clean AS (
    SELECT series, test_key, sum(runs) FILTER (first_slot > coalesce(failed_slot, 0)) AS clean_runs
    FROM counted_spans
    LEFT JOIN latest USING (series, test_key)
    GROUP BY ALL
)
SELECT
    suite, variant, test_id, classname, name, title, file,
    g.test_key IS NOT NULL AS golden,
    f.flaky IS true AS flaky,
    f.red_runs, f.runs, f.quiet,
    (series, test_key) IN (SELECT (series, test_key) FROM episodes WHERE is_break AND fixed_slot IS NULL) AS broken,
    coalesce(clean_runs, 0) AS clean_runs
FROM test_totals AS t
JOIN clean USING (series, test_key)
JOIN test_facts USING (test_key)
JOIN (SELECT DISTINCT series, suite, variant FROM line) USING (series)
LEFT JOIN flake_records AS f USING (series, test_key)
LEFT JOIN golden_tests AS g USING (series, test_key)
WHERE NOT gone
ORDER BY f.red_runs DESC NULLS LAST, suite, variant, classname, name, test_id
