-- Which keys of the user's own does each run have?
-- One row per key and value of a run.
-- Columns: see docs/tables.md.
SELECT run_id, key, value FROM metadata_facts JOIN run_facts USING (run_key)
