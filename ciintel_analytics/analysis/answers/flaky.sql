-- Which tests are flaky now? The most harmful come first: by runs turned red, then time lost, then rate.
-- One row per test and variant. Every figure is for the test's current period, and the interval is Wilson's 95%.
-- Columns: suite, variant, classname, name, flake_rate, rate_low, rate_high, flakes, runs, evidence, trend,
--   red_runs, time_lost_ms, since_commit, since_at, last_failure_commit, last_failure_at, last_message, recent,
--   file, test_id, trials, flaky_trials.
WITH counted AS (
    SELECT f.*, runs + coalesce(more_trials, 0) AS trials, flakes + coalesce(more_failures, 0) AS flaky_trials
    FROM flake_records AS f
    LEFT JOIN further_trials USING (series, test_key)
    WHERE flaky
),
rated AS (
    SELECT
        *,
        flaky_trials / trials AS flake_rate,
        (flaky_trials + 1.9208) / (trials + 3.8416) AS centre,
        1.96 * sqrt(flaky_trials * (1 - flake_rate) + 0.9604) / (trials + 3.8416) AS margin
    FROM counted
)
SELECT
    first.suite, first.variant, classname, name, flake_rate,
    greatest(centre - margin, 0) AS rate_low,
    least(centre + margin, 1) AS rate_high,
    flakes, runs, evidence,
    CASE
        WHEN rate_change > 0 THEN 'worse'
        WHEN rate_change < 0 THEN 'better'
        WHEN runs >= 20 THEN 'steady'
        ELSE 'too few runs'
    END AS trend,
    red_runs,
    lost_ms AS time_lost_ms,
    first.commit_sha AS since_commit,
    first.started_at AS since_at,
    latest.commit_sha AS last_failure_commit,
    latest.started_at AS last_failure_at,
    message AS last_message,
    recent, file, test_id, trials, flaky_trials
FROM rated
JOIN test_facts USING (test_key)
JOIN strips USING (series, test_key)
LEFT JOIN flake_costs USING (series, test_key)
JOIN line AS first ON first.slot = since_slot
JOIN line AS latest ON latest.slot = latest_slot
ORDER BY red_runs DESC, lost_ms DESC NULLS LAST, flake_rate DESC, first.suite, first.variant, classname, name, test_id
