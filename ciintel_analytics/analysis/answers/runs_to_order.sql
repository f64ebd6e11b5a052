-- What does ordering need to know about each run? A pull request's run is never the default branch's.
-- One row per run.
-- Columns: run_key, run_id, run, suite, commit_sha, fork_point, on_default, names_branch, time (microseconds),
--   clocked (the time came from the data).
SELECT
    run_key,
    run_id,
    run,
    suite,
    commit_sha,
    fork_point,
    pull_request IS NULL AND coalesce(
        branch = coalesce($default_branch, default_branch), lower(branch) IN $usual_defaults, true
    ) AS on_default,
    branch IS NOT NULL AS names_branch,
    coalesce(epoch_us(coalesce(started_at, seen_at)), 0) AS time,
    seen_at IS NULL AS clocked
FROM run_facts
ORDER BY run_id
