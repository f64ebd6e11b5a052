-- Which past failures does the failure model weigh? Every flake; the first run of each breakage that followed a pass
-- and lasted three runs or hit other variants too; and the last run of a short streak that the history ends in.
-- One row per role, run and test.
-- Columns: role (flake, breakage or ongoing), series, test_key, own_key, slot, run_key, witness, onset, proven.
WITH streaks AS (
    SELECT 'breakage' AS role, series, test_key, first_slot AS slot
    FROM episodes
    WHERE is_break AND good_slot IS NOT NULL AND (runs >= 3 OR on_other_variants)
    UNION ALL
    SELECT 'ongoing', series, test_key, last_slot FROM episodes WHERE fixed_slot IS NULL AND NOT mixed AND runs < 3
)
SELECT 'flake' AS role, series, test_key, own_key, slot, run_key, witness, onset, proven FROM flake_runs
UNION ALL
SELECT role, k.series, k.test_key, own_key, slot, run_key, false, slot, false
FROM streaks AS k
JOIN line USING (slot)
ASOF JOIN (SELECT * FROM spans WHERE failing) AS s ON s.test_key = k.test_key AND s.first_slot <= k.slot
