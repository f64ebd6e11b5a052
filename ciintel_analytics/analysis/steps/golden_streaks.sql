-- When was each golden test last red, and since when has it been red?
-- One row per series and golden test.
-- Columns: series, test_key, last_red_slot, red_since_slot (NULL unless it was red when it last ran), newest_slot
--   (of the series).
WITH own AS (
    SELECT
        s.*,
        max(CASE WHEN NOT red THEN last_slot END) OVER (PARTITION BY series, test_key) AS last_green_slot
    FROM spans AS s
    SEMI JOIN golden_tests USING (series, test_key)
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
