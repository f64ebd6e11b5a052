-- Which commits did stored runs test, or fork from?
-- One row per commit.
-- Columns: commit_sha, committer_date (NULL where the store does not describe it).
SELECT commit_sha, committer_date
FROM (SELECT DISTINCT unnest([commit_sha, fork_point]) AS commit_sha FROM run_facts)
LEFT JOIN commits USING (commit_sha)
WHERE commit_sha IS NOT NULL
