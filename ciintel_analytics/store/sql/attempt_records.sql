-- Every attempt, whether or not it has a row of its own.
-- One row per attempt.
-- Columns: those of attempt_facts.
SELECT
    r.run_key, r.test_key, r.part_key, p.build_attempt, 1 AS ordinal, CAST(NULL AS INTEGER) AS trial,
    r.status, r.status AS verdict, r.golden, r.cached, r.duration_ms, r.score, r.tokens, r.message
FROM result_facts AS r
JOIN parts AS p ON p.part_key = r.part_key
WHERE r.attempts = 1
UNION ALL
SELECT
    run_key, test_key, part_key, build_attempt, ordinal, trial,
    status, verdict, golden, cached, duration_ms, score, tokens, message
FROM attempt_facts
