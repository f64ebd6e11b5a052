-- An export's results, as a store would hold them.
-- One row per result.
-- Columns: those of result_facts.
SELECT k.run_key, t.test_key, p.part_key, r.* EXCLUDE (run_id, test_id, part_id, classname, name)
FROM exported_results AS r
JOIN run_keys AS k ON k.run_id = r.run_id AND NOT k.scattered
JOIN test_facts AS t ON t.test_id = r.test_id
LEFT JOIN parts AS p ON p.part_id = r.part_id
UNION ALL
SELECT * FROM folded
