-- Which commits do the runs of `new_parts` name?
-- One row per commit.
-- Columns: commit_sha.
SELECT DISTINCT unnest([commit_sha, head_sha, fork_point]) AS commit_sha
FROM run_facts
SEMI JOIN new_parts USING (run_key)
