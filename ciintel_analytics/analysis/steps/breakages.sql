-- Which breakages followed a pass? One that starts with a rerun of a commit that passed is laid to the next commit.
-- Tests that no longer load are broken too.
-- One row per breakage.
-- Columns: series, test_key, good_slot, bad_slot, last_slot, fixed_slot, runs, state (open, fixed, or removed
--   where the test no longer runs).
WITH next_commits AS (
    SELECT slot, min(CASE WHEN NOT same_commit THEN slot END) OVER (ORDER BY slot DESC) AS next_commit_slot
    FROM timeline
)
SELECT
    series,
    test_key,
    good_slot,
    CASE WHEN good_slot = first_slot - 1 AND next_commit_slot <= e.last_slot THEN next_commit_slot ELSE first_slot END
        AS bad_slot,
    e.last_slot,
    fixed_slot,
    e.runs,
    CASE WHEN fixed_slot IS NOT NULL THEN 'fixed' WHEN gone THEN 'removed' ELSE 'open' END AS state
FROM episodes AS e
JOIN test_totals USING (series, test_key)
JOIN next_commits ON slot = first_slot
WHERE is_break AND good_slot IS NOT NULL
UNION ALL
SELECT * FROM lost_tests
