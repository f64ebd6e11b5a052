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
        CASE WHEN f.cured THEN f.latest_slot + 1 ELSE coalesce(f.from_slot, 0) END AS from_slot,
        CASE WHEN f.cured THEN f.quiet ELSE coalesce(f.runs, t.passes) END AS runs,
        CASE WHEN f.cured THEN f.quiet ELSE coalesce(f.own_runs, t.passes) END AS own_runs,
        CASE WHEN NOT f.cured THEN f.flakes ELSE 0 END AS flakes,
        CASE WHEN NOT f.cured THEN f.own_red_runs ELSE 0 END AS red_runs,
        f.flaky IS true AS listed,
        f.cured IS true AS cured
    FROM test_totals AS t
    LEFT JOIN records AS f USING (series, test_key)
),
extras AS (
    SELECT p.series, p.test_key, sum(trials - 1) AS trials, sum(greatest(failed_trials - 1, 0)) AS failed_trials
    FROM repeats AS r
    JOIN timeline AS l USING (run_key)
    LEFT JOIN aliases AS a ON a.own_key = r.test_key
    JOIN periods AS p ON p.series = l.series AND p.test_key = coalesce(a.test_key, r.test_key)
    ANTI JOIN (SELECT * FROM episodes WHERE is_break) AS b
        ON b.test_key = p.test_key AND l.slot BETWEEN b.first_slot AND b.last_slot
    WHERE NOT incident AND l.slot >= from_slot
    GROUP BY ALL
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
    own_runs + coalesce(e.trials, 0) AS past_trials,
    red_runs + coalesce(e.failed_trials, 0) AS past_failed_trials,
    listed, cured, passes,
    (series, test_key) NOT IN (SELECT (series, test_key) FROM spans WHERE failing OR mixed) AS spotless,
    streak, broken, broken_commit,
    (series, test_key) IN (SELECT (series, test_key) FROM lost_tests WHERE state = 'open') AS lost,
    newest_slot - last_slot AS runs_since
FROM periods
FULL JOIN reference_results AS r USING (series, test_key)
JOIN (SELECT DISTINCT series, variant, last_slot AS newest_slot FROM line) USING (series)
JOIN test_facts USING (test_key)
LEFT JOIN extras AS e USING (series, test_key)
LEFT JOIN streaks USING (series, test_key)
