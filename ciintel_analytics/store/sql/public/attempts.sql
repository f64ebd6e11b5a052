-- Which tries and trials make up each result?
-- One row per attempt, counted from 1 within its result.
-- Columns: see docs/tables.md.
WITH numbered AS (
    SELECT
        run_key, test_key, 1 AS attempt, CAST(NULL AS INTEGER) AS trial, status, duration_ms, score, tokens, message
    FROM result_facts
    WHERE attempts = 1
    UNION ALL
    SELECT
        a.run_key, test_key,
        row_number() OVER (PARTITION BY a.run_key, test_key ORDER BY a.build_attempt, part_id, ordinal),
        trial, status, duration_ms, score, tokens, message
    FROM attempt_facts AS a
    JOIN parts USING (part_key)
)
SELECT run_id, test_id, attempt, trial, CAST(status AS VARCHAR) AS status, duration_ms, score, tokens, message
FROM numbered
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key)
