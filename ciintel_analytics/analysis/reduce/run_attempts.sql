-- What is stored about these runs?
-- One row per attempt in the wanted runs.
-- Columns: those of attempt_facts.
SELECT CAST(status AS VARCHAR) AS status, CAST(verdict AS VARCHAR) AS verdict, * EXCLUDE (status, verdict)
FROM attempt_records
WHERE run_key IN (SELECT run_key FROM wanted_runs)
