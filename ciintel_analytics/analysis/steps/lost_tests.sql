-- Which passing tests stopped running because something failed to load? That shows as a new run error, or as a new
-- failing test that is named after their module, file or class.
-- One row per test and loss.
-- Columns: series, test_key, good_slot, bad_slot, last_slot, fixed_slot, runs, state.
WITH drops AS (
    SELECT slot, series, last_slot AS end_slot, lag(executed) OVER (PARTITION BY series ORDER BY slot) - executed AS fewer
    FROM timeline
    QUALIFY fewer > 0
),
errors AS (
    SELECT series, slot, slot - row_number() OVER (PARTITION BY series, error ORDER BY slot) AS streak, error
    FROM (SELECT DISTINCT run_key, coalesce(nullif(scope, ''), 'the run') AS error FROM standing_errors)
    JOIN line USING (run_key)
),
arrivals AS (
    SELECT first_slot, last_slot, classname, name
    FROM spans
    SEMI JOIN drops ON slot = first_slot
    JOIN test_facts USING (test_key)
    WHERE failing AND after_clean IS NOT true
),
suspects AS (
    SELECT min(slot) AS first_slot, max(slot) AS last_slot, NULL AS classname, NULL AS name
    FROM errors
    GROUP BY series, error, streak
    UNION ALL
    SELECT * FROM arrivals
),
leavers AS (
    SELECT series, test_key
    FROM spans
    WHERE NOT failing AND last_slot + 1 IN (SELECT slot FROM drops SEMI JOIN suspects ON first_slot = slot)
),
presence AS (
    SELECT
        series, test_key, last_slot, failing,
        lead(first_slot) OVER so_far AS back_slot,
        sum(last_slot - first_slot + 1) OVER so_far >= 0.9 * (last_slot - min(first_slot) OVER so_far + 1) AS regular
    FROM spans
    SEMI JOIN leavers USING (series, test_key)
    WINDOW so_far AS (PARTITION BY series, test_key ORDER BY first_slot)
),
vanished AS (
    SELECT p.series, test_key, slot, end_slot, back_slot, classname, file
    FROM presence AS p
    JOIN drops ON slot = p.last_slot + 1
    JOIN test_facts USING (test_key)
    WHERE regular AND NOT failing AND back_slot IS DISTINCT FROM slot
    QUALIFY count(*) OVER (PARTITION BY slot) <= 2 * fewer
),
causes AS (
    SELECT slot, max(s.last_slot) AS error_slot
    FROM suspects AS s
    JOIN (SELECT DISTINCT slot, classname, file FROM vanished) AS v ON slot = first_slot
    WHERE s.name IS NULL
        OR starts_with(v.classname || '.', s.name || '.') OR v.file = s.name OR v.classname = nullif(s.classname, '')
    GROUP BY ALL
)
SELECT
    series, test_key, slot - 1 AS good_slot, slot AS bad_slot,
    least(error_slot, back_slot - 1) AS last_slot,
    back_slot AS fixed_slot,
    CAST(least(error_slot, back_slot - 1) - slot + 1 AS INTEGER) AS runs,
    CASE WHEN back_slot IS NOT NULL THEN 'fixed' WHEN error_slot = end_slot THEN 'open' ELSE 'removed' END AS state
FROM vanished
JOIN causes USING (slot)
WHERE back_slot IS DISTINCT FROM slot + 1
