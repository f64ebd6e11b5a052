-- What are the attempts of the runs that are scattered over an export's files? Their results are worked out anew.
-- One row per attempt.
-- Columns: those of attempt_facts.
WITH scattered AS (
    SELECT
        run_id, test_id, part_id, 1 AS ordinal, CAST(NULL AS INTEGER) AS trial, status, status AS verdict,
        * EXCLUDE (run_id, test_id, part_id, status, attempts, flaky, classname, name)
    FROM exported_results
    WHERE attempts = 1 AND run_id IN (SELECT run_id FROM run_keys WHERE scattered)
    UNION ALL
    SELECT *
    FROM exported_attempts
    WHERE run_id IN (SELECT run_id FROM run_keys WHERE scattered)
),
numbered AS (
    SELECT *, row_number() OVER (PARTITION BY part_id, test_id, ordinal ORDER BY trial) AS copy FROM scattered
)
SELECT p.run_key, t.test_key, p.part_key, p.build_attempt, n.* EXCLUDE (run_id, test_id, part_id, copy)
FROM numbered AS n
JOIN parts AS p ON p.part_id = n.part_id
JOIN test_facts AS t ON t.test_id = n.test_id
WHERE copy = 1
