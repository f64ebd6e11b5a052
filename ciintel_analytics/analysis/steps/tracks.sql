-- How did each measure move, for each suite and, unless `$whole_suites`, for each task? Freak runs are left out. So is a
-- task's track if it barely moves, or is a score that only follows its pass rate.
-- One row per track and run. A track's points are numbered without gaps.
-- Columns: track, point, series, test_key (NULL for a suite), measure, slot, merit, least_step, trials; typical (the
--   variance between runs that the suite's tasks lead us to expect); rivals (points of such tracks in the series); jump
--   (the squared change from the point before); merit_sum and jump_sum (up to here).
WITH runs AS (
    SELECT * FROM run_merits WHERE NOT freak
),
moves AS (
    SELECT *, max(merit) OVER task - min(merit) OVER task AS reach
    FROM measures
    SEMI JOIN runs USING (series, measure, slot)
    WHERE NOT $whole_suites
    WINDOW task AS (PARTITION BY series, measure, test_key)
),
habits AS (
    SELECT series, measure, coalesce(quantile_cont(variance, 0.7), 0) AS typical, count(*) AS runs, sum(tasks) AS results
    FROM runs
    GROUP BY ALL
),
echoes AS (
    SELECT series, test_key, 'score' AS measure
    FROM measured_results
    GROUP BY ALL
    HAVING corr(score, pass_rate) BETWEEN 0.9 AND 1.1
),
points AS (
    SELECT series, NULL AS test_key, measure, slot, merit, least_step, NULL AS trials, typical / tasks AS typical, runs AS rivals
    FROM runs
    JOIN habits USING (series, measure)
    UNION ALL
    SELECT series, test_key, measure, slot, merit, least_step, trials, typical, results
    FROM moves
    JOIN habits USING (series, measure)
    ANTI JOIN echoes USING (series, test_key, measure)
    WHERE reach > least_step
),
numbered AS (
    SELECT
        dense_rank() OVER (ORDER BY series, measure, test_key) AS track,
        row_number() OVER (ORDER BY series, measure, test_key, slot) AS point,
        *,
        coalesce(pow(merit - lag(merit) OVER (PARTITION BY series, measure, test_key ORDER BY slot), 2), 0) AS jump
    FROM points
)
SELECT *, sum(merit) OVER so_far AS merit_sum, sum(jump) OVER so_far AS jump_sum
FROM numbered
WINDOW so_far AS (PARTITION BY track ORDER BY point ROWS UNBOUNDED PRECEDING)
