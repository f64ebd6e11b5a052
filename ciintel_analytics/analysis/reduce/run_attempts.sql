-- What is stored about these runs?
-- One row per attempt in the wanted runs.
-- Columns: those of attempt_facts.
SELECT
    run_key, test_key, part_key, build_attempt, ordinal, trial, CAST(status AS VARCHAR) AS status,
    CAST(verdict AS VARCHAR) AS verdict, golden, cached, duration_ms, score, tokens, message
FROM attempt_records
WHERE run_key IN (SELECT run_key FROM wanted_runs)
