-- Which runs are stored?
-- One row per execution of a suite on a variant.
-- Columns: see docs/tables.md.
SELECT run_id, run, suite, variant, commit_sha, branch, started_at, pull_request, head_sha, fork_point
FROM run_facts
