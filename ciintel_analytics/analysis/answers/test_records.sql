-- What does the base's history say about each test? The counts are for the test's current period, and leave out
-- breakages and incidents. A test that is cured beyond doubt has a period that starts after its last flake.
-- One row per variant and test that ran on the base.
-- Columns: variant, test_id, classname, name, title, file; baseline_status and golden (in the reference run); runs
--   and flakes (with witnesses); own_runs, red_runs, past_trials and past_failed_trials (without); listed (by
--   `flaky`), cured; passes (ever), spotless (it has never failed); streak (the failing runs that the base ends
--   in), broken (that is a breakage), broken_commit; lost (it no longer loads); runs_since (it last ran).
WITH records AS (
    SELECT * REPLACE (cured AND quiet_chance < 0.001 AS cured) FROM flake_records
),
periods AS (
    SELECT
        series, test_key, t.passes, t.last_slot,
        CASE WHEN f.cured THEN f.quiet ELSE coalesce(f.runs, t.passes) END AS runs,
        CASE WHEN f.cured THEN f.quiet ELSE coalesce(f.own_runs, t.passes) END AS own_runs,
        CASE WHEN NOT f.cured THEN f.flakes ELSE 0 END AS flakes,
        CASE WHEN NOT f.cured THEN f.own_red_runs ELSE 0 END AS red_runs,
        coalesce(CASE WHEN f.cured THEN quiet_trials ELSE more_trials END, 0) AS more_trials,
        coalesce(CASE WHEN NOT f.cured THEN more_failures END, 0) AS more_failures,
        f.flaky IS true AS listed,
        f.cured IS true AS cured
    FROM test_totals AS t
    LEFT JOIN records AS f USING (series, test_key)
    LEFT JOIN further_trials USING (series, test_key)
),
streaks AS (
    SELECT e.series, test_key, e.runs AS streak, is_break AS broken, commit_sha AS broken_commit
    FROM episodes AS e
    JOIN test_totals USING (series, test_key)
    JOIN line ON slot = first_slot
    WHERE fixed_slot IS NULL AND NOT mixed AND NOT gone
)
SELECT
    variant, test_id, classname, name, title, file,
    r.status AS baseline_status,
    r.golden,
    runs, flakes, own_runs, red_runs,
    own_runs + more_trials AS past_trials,
    red_runs + more_failures AS past_failed_trials,
    listed, cured, passes,
    (series, test_key) NOT IN (SELECT (series, test_key) FROM spans WHERE failing OR mixed) AS spotless,
    streak, broken, broken_commit,
    (series, test_key) IN (SELECT (series, test_key) FROM lost_tests WHERE state = 'open') AS lost,
    newest_slot - last_slot AS runs_since
FROM periods
FULL JOIN reference_results AS r USING (series, test_key)
JOIN (SELECT DISTINCT series, variant, last_slot AS newest_slot FROM line) USING (series)
JOIN test_facts USING (test_key)
LEFT JOIN streaks USING (series, test_key)
