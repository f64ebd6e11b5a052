-- How do pass rate, flake rate, score and duration move? `$by` is run, commit, day or week, and `$name`
-- narrows it to some tests. A score has dropped where it lies below the mean of the five periods before by more
-- than 0.05 and three of their standard deviations. Duration is that of a mean run.
-- One row per suite, variant and period, oldest first.
-- Columns: suite, variant, period, commit_sha, started_at, runs, tests, passed, failed, skipped, pass_rate,
--   flakes, flaky_tests, flake_rate, score, score_change, score_drop, duration_ms, tokens, incident.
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
periods AS (
    SELECT
        l.*, tests, passed, failed, skipped, duration_ms, score_sum, scored, tokens,
        CASE $by
            WHEN 'run' THEN l.run
            WHEN 'commit' THEN coalesce(l.commit_sha, l.run)
            WHEN 'day' THEN strftime(l.started_at, '%Y-%m-%d')
            ELSE strftime(date_trunc('week', l.started_at), '%Y-%m-%d')
        END AS period,
        CASE WHEN $by = 'run' THEN l.run_id ELSE coalesce(period, '') END AS bucket
    FROM timeline AS l
    JOIN totals USING (run_key)
    WHERE $since IS NULL OR l.started_at >= $since
),
flakes AS (
    SELECT f.series, bucket, count(*) AS flakes, count(DISTINCT test_key) AS flaky_tests
    FROM flake_runs AS f
    JOIN (SELECT DISTINCT slot, bucket FROM periods) USING (slot)
    WHERE $name IS NULL OR test_key IN (SELECT test_key FROM wanted_tests)
    GROUP BY ALL
),
summed AS (
    SELECT
        series, bucket, suite, variant, period,
        arg_max_null(commit_sha, slot) AS commit_sha,
        min(started_at) AS started_at,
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
    suite, variant, period, commit_sha, started_at, runs, tests, passed, failed, skipped,
    passed / nullif(passed + failed, 0) AS pass_rate,
    coalesce(flakes, 0) AS flakes,
    coalesce(flaky_tests, 0) AS flaky_tests,
    coalesce(flakes, 0) / nullif(counted, 0) AS flake_rate,
    score,
    round(score - lag(score) OVER ordered, 9) AS score_change,
    coalesce(
        avg(score) OVER before - score > greatest(0.05, 3 * coalesce(stddev_samp(score) OVER before, 0)), false
    ) AS score_drop,
    duration_ms, tokens, incident
FROM summed
LEFT JOIN flakes USING (series, bucket)
WINDOW
    ordered AS (PARTITION BY series ORDER BY place),
    before AS (ordered ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING)
ORDER BY suite, variant, place
