-- An export's attempts, as a store would hold them.
-- One row per attempt of a result that has several.
-- Columns: those of attempt_facts.
WITH counted AS (
    SELECT *, count(*) OVER (PARTITION BY run_key, test_key) AS attempts FROM unfolded
)
SELECT k.run_key, t.test_key, p.part_key, p.build_attempt, a.* EXCLUDE (run_id, test_id, part_id)
FROM exported_attempts AS a
JOIN run_keys AS k ON k.run_id = a.run_id AND NOT k.scattered
JOIN test_facts AS t ON t.test_id = a.test_id
JOIN parts AS p ON p.part_id = a.part_id
UNION ALL
SELECT * EXCLUDE (attempts) FROM counted WHERE attempts > 1
