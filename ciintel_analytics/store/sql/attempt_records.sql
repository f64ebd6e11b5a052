-- Every attempt, whether or not it has a row of its own.
-- One row per attempt.
-- Columns: those of attempt_facts.
SELECT
    r.run_key, r.test_key, r.part_key, p.build_attempt, 1 AS ordinal, CAST(NULL AS INTEGER) AS trial,
    r.status, r.status AS verdict, r.* EXCLUDE (run_key, test_key, part_key, status, attempts, flaky)
FROM result_facts AS r
JOIN parts AS p ON p.part_key = r.part_key
WHERE r.attempts = 1
UNION ALL
SELECT * FROM attempt_facts
