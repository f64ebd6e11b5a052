-- Which tries and trials make up each result?
-- One row per attempt, counted from 1 within its result.
-- Columns: see docs/tables.md.
WITH numbered AS (
    SELECT 1 AS attempt, CAST(NULL AS INTEGER) AS trial, * FROM result_facts WHERE attempts = 1
    UNION ALL BY NAME
    SELECT
        row_number() OVER (PARTITION BY a.run_key, test_key ORDER BY a.build_attempt, part_id, ordinal) AS attempt, a.*
    FROM attempt_facts AS a
    JOIN parts USING (part_key)
)
SELECT run_id, test_id, attempt, trial, CAST(status AS VARCHAR) AS status, duration_ms, score, tokens, message, cost
FROM numbered
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key)
