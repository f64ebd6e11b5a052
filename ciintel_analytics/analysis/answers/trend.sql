-- How do pass rate, flake rate, score and duration move? `$by` is run, commit, day or week, or else points, which
-- makes at most `$points` equal groups of runs. `$name` narrows it to some tests. A score has dropped where it lies
-- below the mean of the five periods before by more than 0.05 and three of their standard deviations.
-- One row per suite, variant and period, oldest first. Duration is that of a mean run.
-- Columns: suite, variant, period, commit_sha, started_at, position, runs, tests, passed, failed, skipped,
--   pass_rate, flakes, flaky_tests, flake_rate, regressions, score, score_change, score_drop, duration_ms, tokens,
--   incident.
WITH totals AS (
    SELECT * FROM line LEFT JOIN run_totals USING (run_key) WHERE $name IS NULL
    UNION ALL BY NAME
    SELECT
        run_key, 1 AS tests,
        CAST(status = 'passed' AS INTEGER) AS passed,
        CAST(status IN ('failed', 'error') AS INTEGER) AS failed,
        CAST(status = 'skipped' AS INTEGER) AS skipped,
        duration_ms, score AS score_sum, CAST(score IS NOT NULL AS INTEGER) AS scored, tokens
    FROM test_results
),
shown AS (
    SELECT
        *,
        row_number() OVER (PARTITION BY series ORDER BY slot) AS position,
        CASE $by
            WHEN 'run' THEN run
            WHEN 'commit' THEN coalesce(commit_sha, run)
            WHEN 'day' THEN strftime(started_at, '%Y-%m-%d')
            WHEN 'week' THEN strftime(date_trunc('week', started_at), '%Y-%m-%d')
            ELSE CAST(ntile($points) OVER (PARTITION BY series ORDER BY slot) AS VARCHAR)
        END AS period,
        CASE WHEN $by = 'run' THEN run_id ELSE coalesce(period, '') END AS bucket
    FROM timeline
    WHERE $since IS NULL OR started_at >= $since
),
periods AS (
    SELECT shown.*, tests, passed, failed, skipped, duration_ms, score_sum, scored, tokens
    FROM shown
    JOIN totals USING (run_key)
),
broken AS (
    SELECT b.series, bucket, count(*) AS regressions
    FROM breakages AS b
    JOIN shown ON slot = bad_slot
    WHERE $name IS NULL OR test_key IN (SELECT test_key FROM wanted_tests)
    GROUP BY ALL
),
flakes AS (
    SELECT f.series, bucket, count(*) AS flakes, count(DISTINCT test_key) AS flaky_tests
    FROM flake_runs AS f
    JOIN shown USING (slot)
    WHERE NOT witness AND ($name IS NULL OR test_key IN (SELECT test_key FROM wanted_tests))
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
        sum(passed + failed) FILTER (NOT incident) AS counted,
        round(sum(score_sum) / nullif(sum(scored), 0), 9) AS score,
        round(sum(duration_ms) / count(DISTINCT slot), 3) AS duration_ms,
        sum(tokens) AS tokens,
        bool_or(incident) AS incident,
        CASE WHEN $by IN ('day', 'week') THEN epoch(min(started_at)) ELSE min(slot) END AS place
    FROM periods
    GROUP BY series, bucket, suite, variant, period
)
SELECT
    suite, variant, period, commit_sha, started_at, position, runs, tests, passed, failed, skipped,
    passed / nullif(passed + failed, 0) AS pass_rate,
    coalesce(flakes, 0) AS flakes,
    coalesce(flaky_tests, 0) AS flaky_tests,
    coalesce(flakes, 0) / nullif(counted, 0) AS flake_rate,
    coalesce(regressions, 0) AS regressions,
    score,
    round(score - lag(score) OVER ordered, 9) AS score_change,
    coalesce(
        avg(score) OVER before - score > greatest(0.05, 3 * coalesce(stddev_samp(score) OVER before, 0)), false
    ) AS score_drop,
    duration_ms, tokens, incident
FROM summed
LEFT JOIN flakes USING (series, bucket)
LEFT JOIN broken USING (series, bucket)
WINDOW
    ordered AS (PARTITION BY series ORDER BY place),
    before AS (ordered ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING)
ORDER BY suite, variant, place
