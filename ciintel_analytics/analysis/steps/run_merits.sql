-- How did each run stand in each measure? Its merit is the mean of its tasks', each less its own mean, so that adding
-- hard tasks moves nothing. In a freak run most tasks lie far from the runs around it, by three least steps and eight
-- times the usual noise, and are back within two runs, as after a judge's outage. For the pass rate that is an incident.
-- One row per series, measure and run.
-- Columns: series, measure, slot, least_step, merit, variance (of a task between this run and its last), tasks, freak.
WITH moves AS (
    SELECT
        *,
        pow(merit - lag(merit) OVER (task ORDER BY slot), 2) AS jump,
        merit - avg(merit) OVER task AS own_merit
    FROM measures
    WINDOW task AS (PARTITION BY series, measure, test_key)
),
runs AS (
    SELECT
        series, measure, slot, least_step, avg(own_merit) AS merit, avg(jump) / 2 AS variance, count(*) AS tasks,
        median(own_merit) AS middle
    FROM moves
    GROUP BY ALL
),
neighboured AS (
    SELECT
        *,
        abs(middle - lag(middle) OVER ordered) AS step,
        abs(middle - median(middle) OVER (ordered ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING)) AS apart,
        greatest(abs(middle - lead(middle) OVER ordered), abs(middle - lead(middle, 2) OVER ordered), 0) AS way_back
    FROM runs
    WINDOW ordered AS (PARTITION BY series, measure ORDER BY slot)
)
SELECT
    series, measure, slot, least_step, merit, variance, tasks,
    -- Three in ten steps of a normal noise are under 0.545 of its deviation.
    measure <> 'pass_rate' AND tasks >= 3 AND least(apart, way_back)
        > greatest(3 * least_step, 8 * quantile_cont(step, 0.3) OVER (PARTITION BY series, measure) / 0.545) AS freak
FROM neighboured
