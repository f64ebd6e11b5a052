-- What was pooled for each series, and how many trials of each task would two runs need to show a drop of `$drop` four
-- times in five, at `$false_alarm_rate`? The drop is taken to cost every task the same share of its passes. The tasks'
-- noise comes from those with several trials, and the normal quantile from Tukey's lambda distribution.
-- One row per series.
-- Columns: series, suite, variant, runs, trials_needed (NULL where no task was repeated, or the drop is impossible).
WITH noise AS (
    SELECT
        series, count(*) AS tasks, avg(passes / trials) AS rate,
        avg(passes * (trials - passes) / nullif(trials * (trials - 1), 0)) AS variance,
        1 - $drop / rate AS kept,
        kept * rate - kept * kept * (rate - variance) AS variance_after,
        4.91 * (pow(1 - $false_alarm_rate, 0.14) - pow($false_alarm_rate, 0.14)) + 0.8416 AS z
    FROM pooled_tasks
    GROUP BY series
),
pooled AS (
    SELECT series, suite, variant, count(*) AS runs FROM pooled_runs JOIN line USING (series, run_key) GROUP BY ALL
)
SELECT
    series, suite, variant, runs,
    CASE WHEN rate >= $drop
        THEN CAST(ceil(round(((variance + variance_after) * z * z / $drop + 1) / $drop / tasks, 6)) AS BIGINT)
    END AS trials_needed
FROM pooled
JOIN noise USING (series)
