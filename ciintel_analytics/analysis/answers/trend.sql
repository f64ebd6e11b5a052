-- How do pass rate, flake rate, score and duration move? `$name` narrows it to some tests. A score has dropped where
-- it lies below the mean of the five periods before by more than 0.05 and three of their standard deviations.
-- One row per suite, variant and period, oldest first. Duration is that of a mean run.
-- Columns: suite, variant, period, commit_sha, started_at, position, runs, tests, passed, failed, skipped,
--   pass_rate, flakes, flaky_tests, flake_rate, regressions, score, score_change, score_drop, duration_ms, tokens,
--   incident, trials, passed_trials, all_pass_rate, cost.
WITH totals AS (
    SELECT * FROM line LEFT JOIN run_trials USING (run_key) WHERE $name IS NULL
    UNION ALL BY NAME
    SELECT
        run_key, 1 AS tests,
        CAST(status = 'passed' AS INTEGER) AS passed,
        CAST(status IN ('failed', 'error') AS INTEGER) AS failed,
        CAST(status = 'skipped' AS INTEGER) AS skipped,
        duration_ms, score AS score_sum, CAST(score IS NOT NULL AS INTEGER) AS scored, tokens, cost, trials,
        passed_trials
    FROM test_results
),
periods AS (
    SELECT r.*, tests, passed, failed, skipped, duration_ms, score_sum, scored, tokens, cost, trials, passed_trials
    FROM trend_runs AS r
    JOIN totals USING (run_key)
),
broken AS (
    SELECT b.series, bucket, count(*) AS regressions
    FROM breakages AS b
    JOIN trend_runs ON slot = bad_slot
    WHERE $name IS NULL OR test_key IN (SELECT test_key FROM wanted_tests)
    GROUP BY ALL
),
flakes AS (
    SELECT
        f.series, bucket, count(*) AS flakes, count(DISTINCT f.test_key) AS flaky_tests,
        sum(1 + coalesce(more_failures, 0)) AS flaky_trials
    FROM flake_runs AS f
    JOIN trend_runs USING (slot)
    LEFT JOIN repeats AS r ON r.run_key = f.run_key AND r.test_key = f.own_key
    WHERE NOT witness AND ($name IS NULL OR f.test_key IN (SELECT test_key FROM wanted_tests))
    GROUP BY ALL
),
summed AS (
    SELECT
        series, bucket, suite, variant, period,
        arg_max_null(commit_sha, slot) AS commit_sha,
        min(started_at) AS started_at,
        min(position) AS position,
        count(DISTINCT slot) AS runs,
        coalesce(sum(tests), 0) AS tests,
        coalesce(sum(passed), 0) AS passed,
        coalesce(sum(failed), 0) AS failed,
        coalesce(sum(skipped), 0) AS skipped,
        sum(trials) FILTER (NOT incident) AS counted,
        round(sum(score_sum) / nullif(sum(scored), 0), 9) AS score,
        round(sum(duration_ms) / count(DISTINCT slot), 3) AS duration_ms,
        sum(tokens) AS tokens,
        round(sum(cost), 9) AS cost,
        coalesce(sum(trials), 0) AS trials,
        coalesce(sum(passed_trials), 0) AS passed_trials,
        bool_or(incident) AS incident,
        min(place) AS place
    FROM periods
    GROUP BY series, bucket, suite, variant, period
)
SELECT
    suite, variant, period, commit_sha, started_at, position, runs, tests, passed, failed, skipped,
    passed_trials / nullif(trials, 0) AS pass_rate,
    coalesce(flakes, 0) AS flakes,
    coalesce(flaky_tests, 0) AS flaky_tests,
    coalesce(flaky_trials, 0) / nullif(counted, 0) AS flake_rate,
    coalesce(regressions, 0) AS regressions,
    score,
    round(score - lag(score) OVER ordered, 9) AS score_change,
    coalesce(
        avg(score) OVER before - score > greatest(0.05, 3 * coalesce(stddev_samp(score) OVER before, 0)), false
    ) AS score_drop,
    duration_ms, tokens, incident, trials, passed_trials,
    passed / nullif(passed + failed, 0) AS all_pass_rate,
    cost
FROM summed
LEFT JOIN flakes USING (series, bucket)
LEFT JOIN broken USING (series, bucket)
WINDOW
    ordered AS (PARTITION BY series ORDER BY place),
    before AS (ordered ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING)
ORDER BY suite, variant, place
