-- How many trials did each test have beyond one a run, in its current period? Breakages and incidents are left out.
-- One row per series and test that has any.
-- Columns: series, test_key, more_trials, more_failures, and quiet_trials (those since its last flake).
WITH repeated AS (
    SELECT series, coalesce(a.test_key, r.test_key) AS test_key, slot, more_trials, more_failures
    FROM repeats AS r
    JOIN timeline USING (run_key)
    LEFT JOIN aliases AS a ON a.own_key = r.test_key
    WHERE more_trials > 0 AND NOT incident
)
SELECT
    r.series, r.test_key,
    sum(more_trials) AS more_trials,
    sum(more_failures) AS more_failures,
    coalesce(sum(more_trials) FILTER (slot > latest_slot), 0) AS quiet_trials
FROM repeated AS r
LEFT JOIN flake_records USING (series, test_key)
ANTI JOIN (SELECT * FROM episodes WHERE is_break) AS b
    ON b.series = r.series AND b.test_key = r.test_key AND slot BETWEEN b.first_slot AND b.last_slot
WHERE slot >= coalesce(from_slot, 0)
GROUP BY ALL
