-- When did a shifting crowd of tests fail? These runs are kept out of every per-test rate.
-- One row per incident and variant, newest first.
-- Columns: suite, variant, first_commit, last_commit, healed_commit, runs, peak_tests (failing beyond the level
--   before), peak_share, started_at, first_run, ongoing.
WITH numbered AS (
    SELECT *, level - lag(level, 1, 0) OVER (PARTITION BY series ORDER BY slot) AS rise
    FROM timeline
),
islands AS (
    SELECT
        min(slot) AS first_slot,
        max(slot) AS end_slot,
        max(level) - arg_min(level - rise, slot) AS peak_tests,
        max(executed) AS executed
    FROM numbered
    WHERE incident
    GROUP BY series, counted
)
SELECT
    a.suite, a.variant,
    a.commit_sha AS first_commit,
    z.commit_sha AS last_commit,
    healed.commit_sha AS healed_commit,
    end_slot - first_slot + 1 AS runs,
    peak_tests,
    least(peak_tests / executed, 1) AS peak_share,
    a.started_at,
    a.run AS first_run,
    healed.slot IS NULL AS ongoing
FROM islands
JOIN line AS a ON a.slot = first_slot
JOIN line AS z ON z.slot = end_slot
LEFT JOIN line AS healed ON healed.slot = end_slot + 1
WHERE $since IS NULL OR z.started_at >= $since
ORDER BY a.run_order DESC
