-- When was each golden test last red, and since when has it been red? A run that met its quota is not red.
-- One row per series and golden test.
-- Columns: series, test_key, last_red_slot, red_since_slot (NULL unless it was red when it last ran), newest_slot
--   (of the series).
WITH lenient AS (
    SELECT DISTINCT series, test_key FROM quota_runs
),
single_runs AS (
    SELECT series, test_key, red, unnest(generate_series(first_slot, last_slot)) AS slot
    FROM spans
    SEMI JOIN lenient USING (series, test_key)
),
judged AS (
    SELECT series, test_key, first_slot, last_slot, red
    FROM spans
    SEMI JOIN golden_tests USING (series, test_key)
    ANTI JOIN lenient USING (series, test_key)
    UNION ALL
    SELECT series, test_key, slot, slot, red AND q.slot IS NULL
    FROM single_runs
    LEFT JOIN quota_runs AS q USING (series, test_key, slot)
),
own AS (
    SELECT *, max(CASE WHEN NOT red THEN last_slot END) OVER (PARTITION BY series, test_key) AS last_green_slot
    FROM judged
)
SELECT
    series,
    test_key,
    max(own.last_slot) FILTER (red) AS last_red_slot,
    min(first_slot) FILTER (red AND first_slot > coalesce(last_green_slot, 0)) AS red_since_slot,
    any_value(newest_slot) AS newest_slot
FROM golden_tests
JOIN (SELECT series, max(slot) AS newest_slot FROM line GROUP BY ALL) USING (series)
LEFT JOIN own USING (series, test_key)
GROUP BY ALL
