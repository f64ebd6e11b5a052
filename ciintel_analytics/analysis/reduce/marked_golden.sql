-- Which tests do the results themselves mark as golden?
-- One row per series and test.
-- Columns: series, test_key, marked_slot (the last run that marked it).
SELECT l.series, coalesce(a.test_key, r.test_key) AS test_key, max(l.slot) AS marked_slot
FROM result_facts AS r
JOIN line AS l ON l.run_key = r.run_key
LEFT JOIN aliases AS a ON a.own_key = r.test_key
WHERE r.golden
GROUP BY 1, 2
