-- What failed outside any test, and has not been lifted by a re-run?
-- One row per error.
-- Columns: see docs/tables.md.
SELECT run_id, scope, message FROM standing_errors JOIN run_facts USING (run_key)
