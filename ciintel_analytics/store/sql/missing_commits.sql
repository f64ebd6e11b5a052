-- Which commits do stored commits and runs name, that the store does not describe?
-- One row per commit.
-- Columns: commit_sha.
WITH named AS (
    SELECT unnest(parent_shas) AS commit_sha FROM commits
    UNION
    SELECT unnest([commit_sha, head_sha, fork_point]) FROM run_facts
)
SELECT commit_sha
FROM named
ANTI JOIN (SELECT commit_sha FROM commits WHERE committer_date IS NOT NULL) USING (commit_sha)
WHERE regexp_full_match(commit_sha, '[0-9a-f]{40}')
