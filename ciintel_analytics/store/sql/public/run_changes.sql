-- Which files did the change that each run tested touch?
-- One row per run and file.
-- Columns: see docs/tables.md.
SELECT run_id, path, old_path, added, deleted FROM change_facts JOIN run_facts USING (run_key)
