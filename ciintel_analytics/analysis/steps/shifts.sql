-- Where did a measure get lastingly worse? A plateau lasts if it holds three runs. The values before and after are means
-- over the tasks that ran on both sides. A shift is over once a later plateau has made up three quarters of it, or all but
-- the least step. One that is also a breakage of its task is left to that.
-- One row per shift of a suite or a task.
-- Columns: those of breakages, measure, before, after.
WITH lasting AS (
    SELECT *, lag(merit) OVER earlier AS old_merit, lag(first_point) OVER earlier AS old_point
    FROM plateaus
    WHERE runs >= 3
    WINDOW earlier AS (PARTITION BY track ORDER BY first_point)
),
falls AS (
    SELECT * FROM lasting WHERE merit < old_merit - least_step / 2
),
-- A cut that was made among other changes can be a run or two off, so it is placed again between its own two plateaus.
placed AS (
    SELECT f.*, a.slot AS old_slot, good.slot AS good_slot, t.slot AS bad_slot, f.last_point - t.point + 1 AS bad_runs
    FROM (SELECT *, unnest(range(old_point + 1, last_point + 1)) AS point FROM falls) AS f
    JOIN tracks AS t USING (point)
    JOIN tracks AS good ON good.point = t.point - 1
    JOIN tracks AS a ON a.point = old_point
    QUALIFY row_number() OVER (
        PARTITION BY f.first_point
        ORDER BY round(good.merit_sum - t.point * (old_merit + f.merit) / 2, 6) DESC, t.point
    ) = 1
),
covered AS (
    SELECT first_point, m.*, slot >= bad_slot AS is_after
    FROM placed AS p
    JOIN measures AS m USING (series, measure, test_key)
    WHERE slot BETWEEN old_slot AND last_slot
    UNION ALL
    SELECT first_point, m.*, slot >= bad_slot
    FROM placed AS p
    JOIN measures AS m USING (series, measure)
    WHERE p.test_key IS NULL AND slot BETWEEN old_slot AND last_slot
),
by_task AS (
    SELECT first_point, avg(value) FILTER (NOT is_after) AS before, avg(value) FILTER (is_after) AS after
    FROM covered
    ANTI JOIN (FROM run_merits WHERE freak) USING (series, measure, slot)
    GROUP BY first_point, test_key
),
paired AS (
    SELECT first_point, round(avg(before), 9) AS before, round(avg(after), 9) AS after
    FROM by_task
    WHERE before + after IS NOT NULL
    GROUP BY ALL
),
recoveries AS (
    SELECT f.first_point, min(z.first_slot) AS fixed_slot
    FROM falls AS f
    JOIN lasting AS z ON z.track = f.track AND z.first_point > f.first_point
    WHERE f.old_merit - z.merit <= greatest(f.least_step, (f.old_merit - f.merit) / 4)
    GROUP BY ALL
)
SELECT
    p.series, p.test_key, good_slot, bad_slot, p.last_slot, fixed_slot, CAST(bad_runs AS INTEGER) AS runs,
    CASE WHEN fixed_slot IS NOT NULL THEN 'fixed' WHEN gone THEN 'removed' ELSE 'open' END AS state,
    measure, before, after
FROM placed AS p
JOIN paired USING (first_point)
LEFT JOIN recoveries USING (first_point)
LEFT JOIN test_totals USING (series, test_key)
ANTI JOIN breakages AS b
    ON b.series = p.series AND b.test_key = p.test_key AND abs(b.bad_slot - p.bad_slot) <= 3 AND measure IN ('pass_rate', 'score')
WHERE bad_runs >= 3
    AND round(CASE WHEN measure IN ('tokens', 'cost') THEN ln(after / before) ELSE before - after END - least_step, 6) > 0
