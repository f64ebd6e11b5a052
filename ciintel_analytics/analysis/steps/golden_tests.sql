-- Which tests are golden now: still marked when they last ran, or matched by a pattern (`$golden_ids`)?
-- One row per series and test.
-- Columns: series, test_key.
SELECT series, test_key
FROM marked_golden AS g
LEFT JOIN test_totals AS t USING (series, test_key)
WHERE g.marked_slot >= coalesce(t.last_slot, 0)
UNION
SELECT series, test_key
FROM test_totals
JOIN test_facts USING (test_key)
WHERE test_id IN (SELECT unnest(CAST($golden_ids AS VARCHAR[])))
