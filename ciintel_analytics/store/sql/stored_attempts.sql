-- What is stored about the results in `reported_again`?
-- One row per attempt, in the order of their reports.
-- Columns: those of attempt_facts less ordinal, and superseded.
SELECT * EXCLUDE (ordinal), verdict IS NULL AS superseded
FROM attempt_records
SEMI JOIN reported_again USING (run_key, test_key)
ORDER BY part_key, test_key, ordinal
