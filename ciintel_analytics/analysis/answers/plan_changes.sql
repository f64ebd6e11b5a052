-- Which files did the change that each of the `learnt_runs` tested touch? Those that the run names, else its commit's.
-- One row per run and path.
-- Columns: run_key, path.
SELECT run_key, path FROM change_facts SEMI JOIN learnt_runs USING (run_key)
UNION ALL
SELECT run_key, path FROM learnt_runs ANTI JOIN change_facts USING (run_key) JOIN commit_files USING (commit_sha)
