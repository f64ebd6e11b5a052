-- What did the reference run hold?
-- One row per result.
-- Columns: test_key, status, golden.
SELECT test_key, CAST(status AS VARCHAR) AS status, golden
FROM result_facts
WHERE run_key IN (SELECT run_key FROM reference_run)
