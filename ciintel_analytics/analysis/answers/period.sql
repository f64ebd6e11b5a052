-- How does the period from `$since` compare with the one of the same length before it, from `$before`?
-- One row per suite and variant.
-- Columns: suite, variant, runs, pass_rate, previous_pass_rate, all_pass_rate, score, previous_score, red_runs
--   (turned red by a flake), time_lost_ms, previous_time_lost_ms.
WITH red AS (
    SELECT DISTINCT slot
    FROM flake_runs AS f
    SEMI JOIN spans AS s ON s.test_key = f.test_key AND f.slot BETWEEN s.first_slot AND s.last_slot AND s.red
    WHERE NOT witness
),
dated AS (
    SELECT
        *,
        $since IS NULL OR started_at >= $since AS now,
        started_at >= $before AND started_at < $since AS previous,
        slot IN (SELECT slot FROM red) AS turned_red
    FROM line
    LEFT JOIN run_trials USING (run_key)
    LEFT JOIN lost_time USING (run_key)
)
SELECT
    suite, variant,
    count(*) FILTER (now) AS runs,
    sum(passed_trials) FILTER (now) / nullif(sum(trials) FILTER (now), 0) AS pass_rate,
    sum(passed_trials) FILTER (previous) / nullif(sum(trials) FILTER (previous), 0) AS previous_pass_rate,
    sum(passed) FILTER (now) / nullif(sum(passed + failed) FILTER (now), 0) AS all_pass_rate,
    round(sum(score_sum) FILTER (now) / nullif(sum(scored) FILTER (now), 0), 9) AS score,
    round(sum(score_sum) FILTER (previous) / nullif(sum(scored) FILTER (previous), 0), 9) AS previous_score,
    count(*) FILTER (now AND turned_red) AS red_runs,
    round(sum(lost_ms) FILTER (now), 3) AS time_lost_ms,
    round(sum(lost_ms) FILTER (previous), 3) AS previous_time_lost_ms
FROM dated
GROUP BY ALL
ORDER BY suite, variant
