-- Which tests can a plan choose from? Those of the `recent_runs`, less the ones that `$gone_after` whole runs lacked.
-- One row per test.
-- Columns: test_key, test_id, classname, name, file, title, golden, skipped, median_ms (over the variants).
SELECT
    test_key, test_id, classname, name, file, title,
    bool_or(golden) AS golden,
    bool_and(skipped) AS skipped,
    round(median(median_ms), 3) AS median_ms
FROM recent_tests
JOIN test_facts USING (test_key)
WHERE whole_runs_since < $gone_after
GROUP BY ALL
ORDER BY classname, name, test_id
