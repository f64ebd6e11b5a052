-- How does each grader's score move? `$name` narrows it to some tests. The pass rate is over the trials on which the
-- grader said pass or fail. A score has dropped as it has in `trend`.
-- One row per suite, variant, grader and period, oldest first.
-- Columns: suite, variant, grader, period, commit_sha, started_at, position, runs, tests, pass_rate, score,
--   score_change, score_drop.
WITH summed AS (
    SELECT
        series, bucket, suite, variant, grader, period,
        arg_max_null(commit_sha, slot) AS commit_sha,
        min(started_at) AS started_at,
        min(position) AS position,
        count(DISTINCT slot) AS runs,
        count(*) AS tests,
        sum(passed_trials) / nullif(sum(trials), 0) AS pass_rate,
        round(avg(score), 9) AS score,
        min(place) AS place
    FROM grader_results
    JOIN trend_runs USING (run_key)
    WHERE $name IS NULL OR test_key IN (SELECT test_key FROM wanted_tests)
    GROUP BY series, bucket, suite, variant, grader, period
)
SELECT
    suite, variant, grader, period, commit_sha, started_at, position, runs, tests, pass_rate, score,
    round(score - lag(score) OVER ordered, 9) AS score_change,
    coalesce(
        avg(score) OVER before - score > greatest(0.05, 3 * coalesce(stddev_samp(score) OVER before, 0)), false
    ) AS score_drop
FROM summed
WINDOW
    ordered AS (PARTITION BY series, grader ORDER BY place),
    before AS (ordered ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING)
ORDER BY suite, variant, grader, place
