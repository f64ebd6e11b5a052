-- What is known about each range of runs over which something had regressed? Time to fix goes by the
-- commits' dates where both are known, and otherwise by the runs'.
-- One row per last good, first bad and fixing run.
-- Columns: good_slot, bad_slot, fixed_slot, suite, variant, last_good_commit, first_bad_commit, fixed_commit,
--   last_good_run, first_bad_run, broke_at, hours_to_fix, bad_order, fixed_order, and those of blame.
WITH dated AS (
    SELECT l.*, committer_date FROM line AS l LEFT JOIN commits USING (commit_sha)
)
SELECT
    blame.*, fixed_slot, bad.suite, bad.variant,
    good.commit_sha AS last_good_commit,
    bad.commit_sha AS first_bad_commit,
    fixed.commit_sha AS fixed_commit,
    good.run AS last_good_run,
    bad.run AS first_bad_run,
    bad.started_at AS broke_at,
    round(coalesce(
        epoch(fixed.committer_date) - epoch(bad.committer_date), epoch(fixed.started_at) - epoch(bad.started_at)
    ) / 3600, 2) AS hours_to_fix,
    bad.run_order AS bad_order,
    fixed.run_order AS fixed_order
FROM (SELECT DISTINCT good_slot, bad_slot, fixed_slot FROM setbacks)
JOIN blame USING (good_slot, bad_slot)
JOIN dated AS good ON good.slot = good_slot
JOIN dated AS bad ON bad.slot = bad_slot
LEFT JOIN dated AS fixed ON fixed.slot = fixed_slot
WHERE $since IS NULL OR bad.started_at >= $since
