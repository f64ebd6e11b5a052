-- Which tests failed an attempt on another branch, and were not failing on the line where that run stands?
-- One row per run and test.
-- Columns: run_key, own_key, red.
WITH words AS (
    SELECT r.run_key, w.word, w.red, w.failures - (w.failures & coalesce(base.red, 0)) AS failures
    FROM witness_runs AS r
    JOIN outcome_words AS w ON w.run_key = r.run_key
    JOIN line AS l ON l.slot = r.slot
    LEFT JOIN outcome_words AS base ON base.run_key = l.run_key AND base.word = w.word
    WHERE w.failures <> 0
)
SELECT run_key, word * 60 + place AS own_key, (red & mask) <> 0 AS red
FROM words
JOIN bits ON (failures & mask) <> 0
WHERE failures <> 0
