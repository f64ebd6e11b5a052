-- What did each flaky or golden test do in the last 20 runs? Oldest first: . passed, F failed, ~ mixed attempts,
-- and _ did not run.
-- One row per series and test.
-- Columns: series, test_key, recent.
WITH shown AS (
    SELECT series, test_key FROM flake_records WHERE flaky
    UNION
    SELECT series, test_key FROM golden_tests
),
recent AS (
    SELECT series, slot FROM line WHERE slot > last_slot - 20
),
marks AS (
    SELECT
        s.series, test_key,
        unnest(generate_series(greatest(first_slot, oldest), last_slot)) AS slot,
        CASE WHEN failing THEN 'F' WHEN mixed THEN '~' ELSE '.' END AS mark
    FROM spans AS s
    SEMI JOIN shown USING (series, test_key)
    JOIN (SELECT series, min(slot) AS oldest FROM recent GROUP BY ALL) USING (series)
)
SELECT series, test_key, string_agg(coalesce(mark, '_'), '' ORDER BY slot) AS recent
FROM shown
JOIN recent USING (series)
LEFT JOIN marks USING (series, test_key, slot)
GROUP BY ALL
