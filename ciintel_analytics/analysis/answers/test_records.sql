-- What does the base's history say about each test? The counts are for the test's current period, and leave out
-- breakages and incidents. A test that is cured beyond doubt has a period that starts after its last flake.
-- One row per test that ran on the base.
-- Columns: test_id, classname, name, title, file, baseline_status and golden (in the reference run); runs,
--   flakes, red_runs, repeated_runs, episodes, flaky, cured; attempts, failed_attempts, trials, failed_trials;
--   broken_runs, broken_commit, never_passed (for a test that is broken on the base).
WITH records AS (
    SELECT * REPLACE (cured AND quiet_chance < 0.001 AS cured) FROM flake_records
),
periods AS (
    SELECT
        t.test_key,
        CASE WHEN f.cured THEN f.latest_slot + 1 ELSE coalesce(f.from_slot, 0) END AS from_slot,
        CASE WHEN f.cured THEN f.quiet ELSE coalesce(f.runs, t.passes) END AS runs,
        coalesce(a.flakes, 0) AS flakes,
        coalesce(a.red_runs, 0) AS red_runs,
        coalesce(a.repeated_runs, 0) AS repeated_runs,
        coalesce(a.episodes, 0) AS episodes,
        f.flaky IS true AS flaky,
        f.cured IS true AS cured
    FROM test_totals AS t
    LEFT JOIN records AS f USING (test_key)
    LEFT JOIN (SELECT * FROM records WHERE NOT cured) AS a USING (test_key)
),
breaks AS (
    SELECT * FROM episodes WHERE is_break
),
extras AS (
    SELECT
        r.test_key,
        sum(attempts - 1) AS attempts,
        sum(greatest(failed_attempts - 1, 0)) AS failed_attempts,
        sum(trials - 1) AS trials,
        sum(greatest(failed_trials - 1, 0)) AS failed_trials
    FROM repeats AS r
    JOIN timeline AS l USING (run_key)
    JOIN periods AS p USING (test_key)
    ANTI JOIN breaks AS b ON b.test_key = r.test_key AND l.slot BETWEEN b.first_slot AND b.last_slot
    WHERE NOT incident AND l.slot >= from_slot
    GROUP BY ALL
),
broken AS (
    SELECT test_key, runs AS broken_runs, commit_sha AS broken_commit, good_slot IS NULL AS never_passed
    FROM breaks
    JOIN line ON slot = first_slot
    WHERE fixed_slot IS NULL
)
SELECT
    test_id, classname, name, title, file,
    r.status AS baseline_status,
    r.golden,
    runs, flakes, red_runs, repeated_runs, episodes, flaky, cured,
    runs + coalesce(e.attempts, 0) AS attempts,
    flakes + coalesce(e.failed_attempts, 0) AS failed_attempts,
    runs + coalesce(e.trials, 0) AS trials,
    red_runs + coalesce(e.failed_trials, 0) AS failed_trials,
    broken_runs, broken_commit, never_passed
FROM periods
FULL JOIN reference_results AS r USING (test_key)
JOIN test_facts USING (test_key)
LEFT JOIN extras AS e USING (test_key)
LEFT JOIN broken USING (test_key)
