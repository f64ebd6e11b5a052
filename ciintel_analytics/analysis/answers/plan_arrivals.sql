-- In which run of the line did each test first appear, where that was not its series' first run?
-- One row per such test.
-- Columns: lasting_key (see plan_tests), run_key.
WITH firsts AS (
    SELECT test_key, min(first_slot) AS slot FROM spans GROUP BY series, test_key
)
SELECT test_key AS lasting_key, arg_min(run_key, run_order) AS run_key
FROM firsts
JOIN line USING (slot)
GROUP BY test_key
HAVING bool_and(slot - 1 IN (SELECT slot FROM line))
